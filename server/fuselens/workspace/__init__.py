"""Documents, settings, caches and scheduling. Knows neither the protocol nor the terminal."""
