"""What both ends of an SSH connection must agree on before anything else."""

import msgspec
from msgspec import Struct

# Raise this when a request or its result changes its meaning. The greeting itself may only gain fields.
PROTOCOL = 1

# What the client asks sshd to run. A key's forced command replaces it, and only compares it with this.
REMOTE_COMMAND = "irisdoor ssh-entry"


class Greeting(Struct, frozen=True):
    protocol: int
    record_format: int


class Envelope(Struct, array_like=True):
    """The body stays undecoded until the sender's role and the body's size have been checked."""

    name: str
    body: msgspec.Raw
