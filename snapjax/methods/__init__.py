"""A preset is a frozen dataclass of settings, and the method that it configures. Only the methods import JAX."""

from typing import TYPE_CHECKING, Any

from snapjax.methods.paper.settings import PaperSettings
from snapjax.methods.scene.settings import SceneSettings

if TYPE_CHECKING:
    from snapjax.methods.base import Method

Settings = SceneSettings | PaperSettings
PRESETS: dict[str, type[Settings]] = {SceneSettings.name: SceneSettings, PaperSettings.name: PaperSettings}


def method_for(settings: Settings, encoder: Any = None) -> "Method":
    """The preset's method, with its own Flax encoder unless another is given."""
    if isinstance(settings, SceneSettings):
        from snapjax.methods.scene.method import SceneMethod

        return SceneMethod(settings, encoder)
    from snapjax.methods.paper.method import PaperMethod

    return PaperMethod(settings, encoder)
