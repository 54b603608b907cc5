"""Every answer that is derived from a posterior's draws."""
