"""What `VifSelector` and `ScreenSelector` share: with `encode`, they give the model matrix."""

import os
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fsel._base.arguments import boolean
from fsel._base.labels import label_positions
from fsel._base.numerics import Ints
from fsel._filters.vif.model_matrix import coded_values
from fsel._interop.selector_base import Selector
from fsel._results.result import FsResult, require_dense

if TYPE_CHECKING:
    from typing_extensions import Self


class EncodingSelector(Selector):
    """A selector whose result has a model matrix."""

    encode: bool

    @classmethod
    def from_result(
        cls, result: FsResult | str | os.PathLike[str], *, encode: bool = False
    ) -> "Self":
        """Make a fitted selector that picks a result's `selected` columns by name, and no others.

        Fitting or cloning this selector keeps the selection.

        Parameters
        ----------
        result : FsResult or path
            A result of this selector's filter, or the file that its `save` wrote.
        encode : bool, default=False
            Whether `transform` gives the result's model matrix.

        Returns
        -------
        estimator
            A selector of this class, ready for `transform`.

        Examples
        --------
        >>> import fsel
        >>> result = fsel.fs_screen({"age": [31, 58, 44, 27], "smokes": ["no", "yes"] * 2})
        >>> fsel.ScreenSelector.from_result(result, encode=True).get_feature_names_out().tolist()
        ['age', 'smokes_yes']
        """
        selector = super().from_result(result)
        selector.encode = boolean("encode", encode)
        return selector

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return the names of the columns that `transform` gives.

        Parameters
        ----------
        input_features : array-like of str, optional
            The names of the columns of X, if it had none.

        Returns
        -------
        ndarray of str
            The names, in order.

        Examples
        --------
        >>> import fsel
        >>> fsel.VifSelector().fit([[1, 2], [2, 4], [4, 8]]).get_feature_names_out()
        array(['x0'], dtype=object)
        """
        passed = super().get_feature_names_out(input_features)
        if not self.encode:
            return passed

        # A name in the model matrix starts with its column's label, for which scikit-learn may have
        # another name, such as "x0" for 0.
        stems = passed[self._selected_among_passed()]
        codings = self.result_.details.codings()
        names = []
        for stem, label, coding in zip(stems, self.result_.selected, codings, strict=True):
            names += [stem + str(name).removeprefix(str(label)) for name in coding.names]
        return np.array(names, object)

    def _selected_among_passed(self) -> Ints:
        """Return the positions of the selected columns among those that include the ignored."""
        return label_positions(self.result_.selected, self._passed_columns())

    def _transformed(self, X: Any) -> Any:
        if not self.encode:
            return super()._transformed(X)
        require_dense(X)
        container, support = self._located(X)
        columns = support[self._selected_among_passed()]
        return coded_values(self.result_.details.codings(), container, columns)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.encode is True:
            tags.transformer_tags.preserves_dtype = ["float64"]
        return tags
