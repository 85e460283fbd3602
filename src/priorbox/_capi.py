"""What `priorbox_import()` in priorbox.h loads."""

from . import _backend
from ._abi import Inputs
from ._infer.postprocessor import Postprocessor, structs_of
from ._model.options import match_request
from ._model.priors import PriorBox
from ._model.training_rule import own_match_options, why_untrainable
from ._structs import DetectSettings, Export, MatchSettings

if not hasattr(_backend.kernels, "capsule"):
    raise ImportError(f"priorbox's C API needs the compiled kernels, but the backend is python ({_backend.reason})")
capsule: object = _backend.kernels.capsule


def described_by(model: object) -> tuple[PriorBox, Export, DetectSettings, Inputs, MatchSettings, bool]:
    if not isinstance(model, (PriorBox, Postprocessor)):
        raise TypeError(f"expected a priorbox.Postprocessor or PriorBox, got {type(model).__name__}")
    post = model if isinstance(model, Postprocessor) else Postprocessor(model)
    settings = match_request(own_match_options(post.priors)).settings
    return post.priors, *structs_of(post), settings, why_untrainable(post.priors) is not None
