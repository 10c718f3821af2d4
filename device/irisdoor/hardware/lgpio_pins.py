"""gpiozero's lgpio back end, with outputs that never pass through their active level.

Importing this module imports lgpio: go through `pin_factory.open_factory`.
"""

import lgpio
from gpiozero.pins.lgpio import LGPIOFactory, LGPIOPin


class _SteadyPin(LGPIOPin):
    def output_with_state(self, state: bool) -> None:
        # gpiozero claims the line low and writes the level afterwards, which pulses an active-low relay.
        # The pull is for later: it holds the same level once the kernel makes the line an input again.
        pull = lgpio.SET_PULL_UP if state else lgpio.SET_PULL_DOWN
        lgpio.gpio_claim_output(self.factory._handle, self._number, int(state), pull)

    def close(self) -> None:
        # gpiozero would let the line float. An output stays driven until the chip is closed.
        if self.factory._handle is not None and self.function != "output":
            super().close()


def steady_factory() -> LGPIOFactory:
    factory = LGPIOFactory()
    factory.pin_class = _SteadyPin
    return factory
