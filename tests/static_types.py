"""What a user's type checker must know. mypy checks this file; nothing runs it.

An `ignore` comment asserts an error, since strict mypy refuses one that is not needed.
"""

from typing_extensions import assert_type

import fsel

fsel.CorrelationSelector(treshold=0.8)  # type: ignore[call-arg]
fsel.VifSelector(rule="featr")  # type: ignore[arg-type]
fsel.fs_correlation({}, 0.8, na_rn=True)  # type: ignore[call-arg]

assert_type(fsel.CorrelationSelector().fit([]).result_.details, fsel.CorrelationDetails)
assert_type(fsel.VifSelector().fit([]).result_.details, fsel.VifDetails)
assert_type(fsel.ScreenSelector.from_result("screen.json").result_.details, fsel.ScreenDetails)
assert_type(fsel.PrincipalSelector().fit([]).result_.details, fsel.PrincipalDetails)
assert_type(fsel.BinRedundancySelector().fit([]).result_.details, fsel.BinRedundancyDetails)
