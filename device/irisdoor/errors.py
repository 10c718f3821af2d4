"""The root of every error that irisdoor raises on purpose."""


class IrisDoorError(Exception):
    """A failure whose message names its cause."""


class UnusableImage(IrisDoorError):
    """An image with no usable iris. `reason` is a stable name, such as "no-eye" or "sharpness"."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}"
