"""Sends the same generated requests to a Prebid Cache and to adstate, and compares the answers."""
