"""Refusing work that cannot fit, before it starts."""

_ALWAYS_FITS = 2**26  # bytes; spares small calls the question to the system


def available_bytes() -> int:
    import psutil

    return int(psutil.virtual_memory().available)


def fits(n_bytes: float) -> bool:
    return n_bytes <= _ALWAYS_FITS or n_bytes <= available_bytes()


def require_memory(n_bytes: float, what: str, cure: str) -> None:
    if not fits(n_bytes):
        raise MemoryError(
            f"{what} would take {n_bytes / 1e9:,.1f} GB of memory, "
            f"and {available_bytes() / 1e9:,.1f} GB is available. {cure}"
        )
