"""The other ends of a simulated door's wires: press its buttons, and watch its relay's pin."""

from typing import Literal

from irisdoor.errors import IrisDoorError
from irisdoor.hardware.board import Board
from irisdoor.hardware.settings import PinSettings

Button = Literal["button", "enrol_button", "exit_button"]
Contact = Literal["door_contact", "tamper", "fire"]


class Wiring:
    def __init__(self, board: Board, pins: PinSettings) -> None:
        self._factory = board.factory
        self._pins = pins
        self._relay_pin = board.factory.pin(pins.relay)
        self._banks = [board.factory.pin(pin) for pin in (pins.infrared_left, pins.infrared_right)]
        self._unlocked = False

    def set(self, name: Button | Contact, active: bool) -> None:
        """Active is pressed, open or in alarm."""
        if getattr(self._pins, name) == "none":
            raise IrisDoorError(f"no `{name}` is fitted: give it a pin under [pins]")
        pin = self._factory.pin(getattr(self._pins, name))
        if active == name.endswith("button"):
            pin.drive_low()
        else:
            pin.drive_high()

    @property
    def unlocked(self) -> bool:
        return bool(self._relay_pin.state) == self._pins.relay_active_high

    @property
    def infrared_lit(self) -> bool:
        return any(bank.state for bank in self._banks)

    def take_relay_edges(self) -> list[bool]:
        """Each change at the relay's pin since the last call; True is an unlock."""
        edges = []
        for _, level in self._relay_pin.states[1:]:
            if (bool(level) == self._pins.relay_active_high) != self._unlocked:
                self._unlocked = not self._unlocked
                edges.append(self._unlocked)
        for pin in self._factory.pins.values():  # a mock pin would remember every change for ever
            if len(pin.states) > 1:
                pin.clear_states()
        return edges
