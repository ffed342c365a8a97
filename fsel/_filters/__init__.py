"""The filters.

Each has a frozen dataclass of checked parameters, and one function `select_by_...` from `Inputs`
and those parameters to a result. Its public function, its selector and the screen all call that.
"""
