"""The transport between hospitals."""
