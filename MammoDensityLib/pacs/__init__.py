"""The DICOM node: it receives studies, has them analysed, and sends the results on. It needs the extra ``pacs``."""
