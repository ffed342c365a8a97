"""Mixed tables, VIFs and weights on data from R's packages, against R's own functions."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from fsel import fs_bin_redundancy, fs_correlation, fs_principal, fs_screen, fs_vif

from ..helpers import matrix_of
from . import bridge
from .bridge import package_data

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(bridge.load()[0] is None, reason=f"the live layer {bridge.load()[1]}"),
    pytest.mark.usefixtures("unwarned"),
]

MIXED_IN_R = """
nominal <- sapply(data, function(x) is.factor(x) && !is.ordered(x) && nlevels(droplevels(x)) > 2)
cell <- function(i, j) {
  if (nominal[j] && !nominal[i]) return(cell(j, i))
  shared <- complete.cases(data[c(i, j)]); x <- data[shared, i]; y <- data[shared, j]
  if (!nominal[i]) return(cor(as.numeric(x), as.numeric(y)))
  x <- droplevels(x); m <- length(x) - 1
  if (!nominal[j]) return(sqrt(max(0, summary(lm(as.numeric(y) ~ x))$adj.r.squared)))
  y <- droplevels(y); sizes <- c(nlevels(x), nlevels(y)) - 1
  phi2 <- chisq.test(x, y, correct = FALSE)$statistic / length(x)
  sqrt(max(0, phi2 - prod(sizes) / m) / (min(sizes) - min(sizes)^2 / m))
}
combn(ncol(data), 2, function(pair) cell(pair[1], pair[2]))
"""


def upper(matrix):
    return np.asarray(matrix)[np.triu_indices(len(matrix), 1)]


def labelled_bfi():
    bfi = package_data("psych", "bfi").iloc[:, 18:]
    return bfi.astype({"gender": "category", "education": "category", "O1": "category"})


@pytest.mark.parametrize("name", ["ames", "credit_data", "attrition", "bfi"])
def test_mixed(name):
    data = labelled_bfi() if name == "bfi" else package_data("modeldata", name)
    ours = upper(matrix_of(data, "mixed", na_rm=True))
    assert_allclose(ours, bridge.numbers(MIXED_IN_R, data), rtol=0, atol=1e-10)


def test_pruning_ames():
    result = fs_correlation(package_data("modeldata", "ames"), 0.8, "mixed")
    groups = result.groups.set_index("dropped").round(7)
    assert groups.loc["Latitude"].tolist() == ["Neighborhood", 0.9820462]
    assert groups.loc["Bldg_Type"].tolist() == ["MS_SubClass", 0.8883496]
    assert {"Garage_Type", "Garage_Finish", "Lot_Shape"} <= set(result.selected)


@pytest.mark.parametrize("use", ["complete", "pairwise"])
@pytest.mark.parametrize("name", ["bfi", "attrition"])
def test_continuous_columns_under_polychoric(name, use):
    if name == "bfi":
        data = package_data("psych", "bfi")[["A1", "N1", "gender", "education", "age"]]
    else:
        columns = ["Age", "MonthlyIncome", "Education", "JobSatisfaction", "OverTime", "DailyRate"]
        data = package_data("modeldata", "attrition")[columns]
    result = fs_correlation(data, 1, "polychoric", na_rm=use)
    items = result.details.kinds.index[result.details.kinds == "ordered"]
    data = data.assign(**{item: data[item].astype("category").cat.as_ordered() for item in items})
    policy = "pairwise.complete.obs" if use == "pairwise" else "complete.obs"
    theirs = bridge.evaluate(f'polycor::hetcor(data, use = "{policy}")$correlations', data)
    # hetcor stops once a step gains under 1.5e-8 of the log-likelihood: for 1,470 rows, up to
    # √(2 · 1.5e-8 · 2) from the maximum.
    assert_allclose(upper(result.details.corr_matrix), upper(bridge.to_array(theirs)), atol=2.5e-4)
    if (name, use) == ("bfi", "complete"):
        age = matrix_of(package_data("psych", "bfi"), "polychoric", na_rm=True)["age"]
        assert age[["education", "gender"]].round(6).tolist() == [0.260523, 0.061551]


@pytest.mark.parametrize("name", ["credit_data", "attrition", "ames"])
def test_vif_scores_are_cars(name):
    data = package_data("modeldata", name)
    if name == "ames":  # car refuses aliased levels
        result = fs_vif(data)
        data = data[result.selected].drop(columns=result.details.aliased["column"])
    code = """data[] <- lapply(data, function(x) if (is.ordered(x)) as.numeric(x) else x)
    car::vif(lm(seq_len(nrow(data)) ~ ., data))[, 3]^2"""
    assert_allclose(fs_vif(data).scores, bridge.numbers(code, data), rtol=1e-8)


@pytest.mark.parametrize(("name", "outcome"), [("ames", "Sale_Price"), ("wa_churn", "churn")])
def test_a_model_matrix_fits_as_the_factors_do(name, outcome):
    data = package_data("modeldata", name).dropna()
    result = fs_vif(data, ignore=outcome)
    matrix, y = result.model_matrix(data), np.sin(np.arange(len(data)))
    by_factors = """data[] <- lapply(data, function(x) if (is.ordered(x)) as.numeric(x) else x)
    fit <- lm(y ~ ., droplevels(data)); c(sum(is.na(coef(fit))), fitted(fit))"""
    n_aliased, *fitted = bridge.numbers(by_factors, data[result.selected].assign(y=y))
    assert n_aliased == len(result.details.aliased) > 0
    plain = matrix.set_axis([f"x{k}" for k in range(matrix.shape[1])], axis=1).assign(y=y)
    assert_allclose(bridge.numbers(by_factors, plain), [0, *fitted], atol=1e-7)
    fit = sm.OLS(y, sm.add_constant(matrix)).fit()
    assert fit.df_model == matrix.shape[1]
    assert_allclose(fit.fittedvalues, fitted, atol=1e-7)


def test_vif_drops_on_real_tables():
    ames, churn = package_data("modeldata", "ames"), package_data("modeldata", "wa_churn")
    selected = fs_vif(ames, ignore="Sale_Price").selected
    assert len(selected) == 64
    assert {"Exterior_2nd", "Garage_Cond"} <= set(selected)
    assert set(fs_vif(ames, target="Sale_Price").dropped) == {
        "MS_SubClass", "House_Style", "Year_Built", "BsmtFin_SF_1", "First_Flr_SF", "Second_Flr_SF",
        "Pool_Area", "Longitude", "Latitude",
    }  # fmt: skip
    assert fs_vif(churn, ignore="churn").details.n_rows == len(churn)  # the drops free every row
    result = fs_vif(churn.dropna(), ignore="churn")
    assert set(result.dropped) == {"phone_service", "monthly_charges", "total_charges"}
    final = result.details.final_vif[["internet_service", "tech_support", "tenure"]]
    assert final.round(6).tolist() == [1.570298, 1.314417, 2.827609]
    states = package_data("modeldata", "lending_club")["addr_state"]
    assert fs_vif(pd.get_dummies(states)).dropped == ["CA"]


def test_a_preferred_number_stays_beside_a_label_that_explains_it():
    schools = package_data("survey", "api", "apipop")[["dname", "meals", "api00"]]
    assert not fs_correlation(schools, 0.7, "mixed", target="api00").dropped
    ames = package_data("modeldata", "ames")[["Year_Built", "Neighborhood"]]
    assert not fs_correlation(ames, 0.7, "mixed", keep="Year_Built").dropped


def test_vif_on_ill_conditioned_tables():
    mdrr = fs_vif(bridge.caret_data("mdrr", "mdrrDescr"))
    relations = mdrr.details.reasons["relation"].dropna().tolist()
    assert (len(mdrr.selected), len(relations)) == (66, 25)  # two are taken back
    assert mdrr.details.final_vif.max() <= 10
    assert {"nH = nAT - nSK", "Qindex = -2·nSK + 0.5·ZM1 + 3"} <= set(relations)
    meats = fs_vif(package_data("modeldata", "meats").iloc[:, :100])
    assert meats.selected == ["x_001"]
    assert meats.scores.max() == pytest.approx(1.8e10, rel=0.02)


def test_house_prices_are_no_classes():
    with pytest.raises(ValueError, match="1,032 values"):
        fs_bin_redundancy(package_data("modeldata", "ames"), "Sale_Price")


@pytest.mark.parametrize(("rule", "n_unmatched"), [("featr", 14), ("caret", 79)])
def test_groups_on_dhfr(rule, n_unmatched):
    result = fs_correlation(bridge.caret_data("dhfr", "dhfr"), 0.75, rule=rule)
    assert (result.groups["correlation"].abs() <= 0.75).sum() == n_unmatched
    assert f"{n_unmatched} dropped columns have no selected one" in repr(result)


def test_weights_on_a_stratified_sample():
    columns = ["api00", "meals", "ell", "mobility", "enroll", "acs.k3", "acs.core", "pw"]
    data = package_data("survey", "api", "apistrat")[columns]
    complete = data.drop(columns=["acs.k3", "acs.core"])
    result = fs_correlation(complete, 0.8, weights="pw")
    assert result.pairs["Correlation"].round(3).tolist() == [-0.81]
    assert fs_correlation(complete, 0.8, ignore="pw").dropped == [] != result.dropped
    theirs = bridge.to_array(
        bridge.evaluate("cov.wt(data[1:5], data$pw, cor = TRUE)$cor", complete)
    )
    assert_allclose(upper(result.details.corr_matrix), upper(theirs), rtol=0, atol=1e-12)

    ours = matrix_of(data, weights="pw", na_rm=True)
    for incomplete in ("acs.k3", "acs.core"):
        code = f"""design <- survey::svydesign(~1, weights = ~pw, data = data)
        cov2cor(as.matrix(survey::svyvar(~ meals + {incomplete}, design, na.rm = TRUE)))[1, 2]"""
        assert_allclose(
            ours.loc["meals", incomplete], bridge.numbers(code, data), rtol=0, atol=1e-12
        )


def test_weighted_polychoric_is_psychs():
    data = package_data("psych", "bfi").iloc[:, :6].dropna()
    data["w"] = np.random.default_rng(0).lognormal(size=len(data))
    code = """psych::polychoric(
      data[1:6], weight = data$w, global = FALSE, correct = 0, smooth = FALSE, progress = FALSE
    )$rho"""
    theirs = bridge.to_array(bridge.evaluate(f"options(mc.cores = 1); {code}", data))
    # psych's `optimize` stops within 1e-4.
    assert_allclose(upper(matrix_of(data, "polychoric", weights="w")), upper(theirs), atol=1e-4)


@pytest.mark.parametrize(
    ("name", "target"),
    [("credit_data", "Status"), ("lending_club", "Class"), ("ames", "Sale_Price"),
     ("wa_churn", "churn"), ("mdrr", "class")],
)  # fmt: skip
def test_a_screen_leads_from_a_raw_table_to_a_fit(name, target):
    if name == "mdrr":
        classes = package_data("caret", "mdrr", "mdrrClass").iloc[:, 0]
        raw = bridge.caret_data("mdrr", "mdrrDescr").assign(**{target: classes})
    else:
        raw = package_data("modeldata", name)
    matrix = fs_screen(raw, target=target).model_matrix(raw)
    y = pd.Series(raw[target].cat.codes if raw[target].dtype == "category" else raw[target])
    assert sm.OLS(y, sm.add_constant(matrix), missing="drop").fit().df_model == matrix.shape[1]

    report = fs_screen(raw, near_constant=True, correlation=None, vif=None).report()
    found = np.flatnonzero(report["step"] == "constant") + 1
    assert found.tolist() == bridge.numbers("caret::nearZeroVar(data)", raw).tolist()
    assert name != "mdrr" or len(found) == 45


def test_principal_variables_of_harmans_tests():
    matrix = bridge.r("Harman74.cor$cov")
    table = pd.DataFrame(bridge.to_array(matrix), columns=list(bridge.r("colnames")(matrix)))
    assert fs_principal(table, 4, "precomputed").details.path.round(6).to_numpy().tolist() == [
        ["WordMeaning", 0.191036], ["StraightCurvedCapitals", 0.295519],
        ["NumberFigure", 0.364561], ["Addition", 0.420565],
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("package", "name", "columns"),
    [("datasets", "airquality", slice(None)), ("psych", "bfi", slice(15, None))],
)
def test_em_is_within_a_per_cent_of_lavaan(package, name, columns):
    data = package_data(package, name).iloc[:, columns]
    theirs = bridge.numbers('diag(solve(lavaan::lavCor(data, missing = "fiml")))', data)
    assert_allclose(fs_vif(data, na_rm="em").scores, theirs, rtol=0.01)


@pytest.mark.parametrize(
    ("package", "file", "name", "target"),
    [
        ("modeldata", "scat", "scat", "Species"),
        ("survey", "api", "apistrat", "api00"),
        ("psychTools", "msq", "msq", "Extraversion"),
        ("mlbench", "Soybean", "Soybean", "Class"),
    ],
)
def test_the_screen_on_tables_with_missing_values(package, file, name, target):
    data = package_data(package, file, name).dropna(subset=target)
    result = fs_screen(data, target=target)
    matrix = result.model_matrix(data)
    assert len(matrix.dropna()) == len(data[result.selected].dropna()) == result.details.n_complete
    filled = matrix.fillna(matrix.mean())
    assert np.linalg.matrix_rank((filled - filled.mean()) / filled.std()) == matrix.shape[1]


def test_a_number_that_a_categorical_column_fixes():
    towns = package_data("mlbench", "BostonHousing2")[["town", "tax"]]
    assert fs_correlation(towns, 0.95, "mixed").pairs["Correlation"].tolist() == pytest.approx([1])


def test_what_the_drops_cost_on_real_tables():
    meats = package_data("modeldata", "meats").drop(columns=["water", "protein"])
    details = fs_screen(meats, target="fat").details
    assert round(details.error_ratio, 2) == 3.83
    assert details.add_back == ["x_018", "x_048", "x_021", "x_001"]
    details = fs_screen(package_data("mlbench", "Vehicle"), target="Class").details
    assert round(details.error_ratio, 3) == 1.147
    assert details.add_back == ["Pr.Axis.Ra", "Kurt.Maxis", "D.Circ", "Circ"]
