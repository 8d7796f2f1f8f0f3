"""The wheel carries training/ inside the library. pyproject.toml cannot find it there."""

from setuptools import find_namespace_packages, setup

library = find_namespace_packages(include=["MammoDensityLib*"])
training = find_namespace_packages(include=["training*"])
setup(
    packages=[*library, *(f"MammoDensityLib.{name}" for name in training)],
    package_dir={"MammoDensityLib.training": "training"},
)
