"""Compiles the committed pseudocode parser. Everything else is in pyproject.toml."""

from setuptools import Extension, setup

GRAMMAR = "grammars/pseudocode"

setup(
    ext_modules=[
        Extension(
            "fuselens.frontend.pseudocode._grammar",
            sources=[f"{GRAMMAR}/binding.c", f"{GRAMMAR}/src/parser.c"],
            include_dirs=[f"{GRAMMAR}/src"],
            define_macros=[("Py_LIMITED_API", "0x030B0000")],
            py_limited_api=True,
        )
    ],
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
