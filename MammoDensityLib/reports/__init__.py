"""Results as files: JSON, CSV, HTML, DICOM structured reports and evidence pictures. Imports without torch."""
