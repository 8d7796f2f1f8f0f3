"""The experiments behind the docs. Run each as a module."""
