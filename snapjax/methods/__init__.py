"""A preset is a frozen dataclass of settings, and the method that it configures. Only the methods import JAX."""

from typing import TYPE_CHECKING, Any

from snapjax.errors import SnapjaxError
from snapjax.methods.paper.settings import PaperSettings
from snapjax.methods.scene.settings import SceneSettings

if TYPE_CHECKING:
    from snapjax.methods.base import Method

Settings = SceneSettings | PaperSettings
PRESETS: dict[str, type[Settings]] = {SceneSettings.name: SceneSettings, PaperSettings.name: PaperSettings}


def method_for(settings: Settings, encoder: Any = None, objective: Any = None) -> "Method":
    """The preset's method, with its own Flax encoder and objective unless others are given."""
    if isinstance(settings, SceneSettings):
        from snapjax.methods.scene.method import SceneMethod

        return SceneMethod(settings, encoder, objective)
    if objective is not None:
        raise SnapjaxError(f"An objective of your own is for the scene preset. The {settings.name} preset has its own")
    from snapjax.methods.paper.method import PaperMethod

    return PaperMethod(settings, encoder)
