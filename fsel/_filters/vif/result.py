"""From the search's drops to the labelled result of `fs_vif`."""

from typing import Any

import numpy as np
import pandas as pd

from fsel._base.messages import listing
from fsel._base.types import Floats
from fsel._filters.inputs import Inputs, kinds_of
from fsel._filters.vif.details import VifDetails
from fsel._filters.vif.relations import Relations, constant_relation
from fsel._filters.vif.search import Drop, Search
from fsel._results.result import FsResult


def vif_result(
    inputs: Inputs,
    search: Search,
    before: Floats,
    after: Floats,
    call: str,
    options: dict[str, Any],
) -> FsResult[VifDetails]:
    table, relations = search.design.table, Relations(search.design)
    labels, names = table.labels, table.labels.tolist()
    constants = np.flatnonzero(search.design.sizes == 0).tolist()
    drops = [Drop(term, np.nan, np.empty(0, np.intp)) for term in constants] + search.drops
    written: list[str | None] = [constant_relation(table, term) for term in constants]
    written += [None if d.dependencies is None else relations.written(d) for d in search.drops]
    if forced := [
        text for d, text in zip(drops, written, strict=True) if not search.may_go[d.term]
    ]:
        raise ValueError(
            f"No model with an intercept can have all of `keep`, since {listing(forced, str)}. "
            "Take such a column out of `keep`."
        )

    reasons, pairs, involved = [], [], np.zeros(len(names), bool)
    for (term, score, because_of, _), relation in zip(drops, written, strict=True):
        partners = [names[partner] for partner in because_of]
        reasons.append((names[term], float(score), partners, relation))
        pairs += [(partner, names[term], float(score)) for partner in partners]
        involved[[term, *because_of]] |= bool(partners)
    details = VifDetails(
        pairs=pd.DataFrame(pairs, columns=["Var1", "Var2", "VIF"]),
        dropped=[names[drop.term] for drop in drops],
        redundant=labels[involved].tolist(),
        reasons=pd.DataFrame(reasons, columns=["dropped", "vif", "because_of", "relation"]),
        n_features=len(names),
        n_rows=table.n_rows,
        n_incomplete=inputs.table.n_rows - table.n_rows,
        columns=inputs.container.labels.tolist(),
        final_vif=pd.Series(after[search.retained], labels[search.retained], name="vif"),
        kinds=pd.Series(kinds_of(table), labels.copy(), name="kind"),
        threshold=options["threshold"],
    )
    scores = pd.Series(before, labels.copy(), name="score")
    return FsResult(
        labels[search.retained].tolist(), scores, "vif", None, None, call, details, options
    )
