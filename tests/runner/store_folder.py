"""Keep a small run folder of this version, with stepping stones, which every later version must be able to go on with.

    python -m tests.runner.store_folder

Run it for each release that changes what a folder holds, and never replace the archive of an earlier release.
"""

import shutil
import tempfile
from pathlib import Path

from phylomc import __version__, evidence
from phylomc.store.info import INFO_FILE
from tests.runner.jobs import ALIGNMENT

STORED = Path(__file__).parent / "stored"
# It is long enough for the proposals to have learnt, and leaves the rest to defaults, as users do.
CONFIG = """\
alignment: data.fasta
model: HKY+G4
output: out
partitions: {first: 1-20, second: 21-40}
mcmc: {generations: 4000, sample_every: 100, seed: 1}
evidence: {target_se: 0.5}
"""


def main():
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        shutil.copyfile(ALIGNMENT, home / "data.fasta")
        (home / "config.yaml").write_text(CONFIG)
        evidence(home / "config.yaml", quiet=True)
        for path in (home / "out").iterdir():
            if path.is_file() and path.suffix not in (".p", ".t") and path.name not in (INFO_FILE, "evidence.json"):
                path.unlink()  # the report, which is made from the rest
        record = home / "out" / INFO_FILE
        record.write_text(record.read_text().replace(str(home.resolve()), "."))
        print(shutil.make_archive(str(STORED / __version__), "zip", home))


if __name__ == "__main__":
    main()
