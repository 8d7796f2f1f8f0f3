"""Generated mammograms of known density. No person was imaged. Needs only NumPy, SciPy, pydicom and Pillow."""

from .dicom import write_exam

__all__ = ["write_exam"]
