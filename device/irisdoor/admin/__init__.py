"""The admin protocol, its commands, SSH access and sync."""
