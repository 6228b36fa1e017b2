"""Our SwinIR, as BasicSR builds, saves and loads one."""

from typing import Any

from srgan.basicsr.compat import import_basicsr
from srgan.basicsr.options import network_settings
from srgan.errors import SrganError
from srgan.nets.swinir import SwinIR, SwinIRSpec
from srgan.weights.checkpoints import without_derived


class SrganSwinIR(SwinIR):
    """Takes BasicSR's arguments, and reads and writes the checkpoints of BasicSR's own SwinIR."""

    def __init__(self, **settings: Any) -> None:
        try:
            super().__init__(SwinIRSpec(**network_settings(settings)))
        except (TypeError, ValueError) as error:
            raise SrganError(f"network_g: {error}.") from None

    def state_dict(self, *arguments: Any, **settings: Any) -> Any:
        state = super().state_dict(*arguments, **settings)
        prefix = settings.get("prefix", "")
        state.update({prefix + name: value for name, value in self.spec.derived_buffers().items()})
        return state

    def load_state_dict(self, state_dict: Any, strict: bool = True, assign: bool = False) -> Any:
        return super().load_state_dict(without_derived(state_dict), strict, assign)


def register() -> None:
    registry = import_basicsr("basicsr.utils.registry").ARCH_REGISTRY
    # It has no way to replace an entry, which is what lets an options file stay as it is.
    registry._obj_map.update(SwinIR=SrganSwinIR, SrganSwinIR=SrganSwinIR)
