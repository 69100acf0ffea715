"""Which neighbouring loops may run as one, and with what delays."""
