"""What a compiler's name and flags mean. No compiler, or other program that a project names, is ever run."""
