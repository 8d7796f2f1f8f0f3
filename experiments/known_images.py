"""Write the lists of pixel hashes by which training knows the public data sets.

python -m experiments.known_images DATA
"""

import sys
from pathlib import Path

from MammoDensityLib.io.read import read_info, read_mammogram
from MammoDensityLib.io.tables.manifest import read_manifest
from training.data.sources import KNOWN_IMAGES, PUBLIC


def main(data: Path) -> None:
    KNOWN_IMAGES.mkdir(exist_ok=True)
    for source in PUBLIC:
        paths = [info.path for table in (data / source.name).glob("*.csv") for info in read_manifest(table).images]
        paths += map(str, data.glob(f"dicom/{source.name}-*/*.dcm"))
        hashes = sorted({read_mammogram(read_info(path), 64).pixel_hash for path in paths})
        (KNOWN_IMAGES / f"{source.name}.txt").write_text("\n".join(hashes) + "\n", encoding="ascii")
        print(f"{source.title}: {len(hashes):,} different pictures in {len(paths):,} files")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
