"""Runs the built-in studies, and rewrites their tables here and in docs/studies. See README.md."""

import argparse
import re
from pathlib import Path

import pandas as pd
from studies import STUDIES

import riskbench
from riskbench.benchmarks.builtin import SUITES
from riskbench.results.publishing import Results

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="STUDY", help=f"of {', '.join(STUDIES)}; default: all")
    parser.add_argument("--out", type=Path, default=ROOT / "results", help="where the runs are kept")
    parser.add_argument(
        "--examples", type=Path, default=ROOT / "examples", help="the examples with their data"
    )
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--finished", action="store_true", help="read the runs in --out, and fit nothing")
    options = parser.parse_args()
    if unknown := set(options.names) - set(STUDIES):
        parser.error(f"no such study: {', '.join(sorted(unknown))}")
    for name in options.names or STUDIES:
        suite = name if name in SUITES else options.examples / f"{name}.toml"
        try:
            if options.finished:
                publish(name, riskbench.load(options.out / name))
            else:
                publish(name, riskbench.run(suite, options.out, options.jobs))
        except riskbench.InputError as error:
            if name in SUITES:
                raise
            print(f"{name}: its tables are left as they are. {error}")


def publish(name: str, results: Results) -> None:
    if results.manifest["quick"] or len(results.failures):
        raise SystemExit(f"{name}: the run is a quick one, or has failed fits. Run it in full.")
    (HERE / name).mkdir(exist_ok=True)
    for title, table in STUDIES[name](results).items():
        table = table.fillna("").astype(str)
        table.to_csv(HERE / name / f"{title}.csv", index=False, lineterminator="\n")
        place = re.compile(rf"(?<=<!-- {name}/{title} -->\n).*?(?=<!-- end -->)", re.DOTALL)
        for page in (ROOT / "docs" / "studies").glob("*.md"):
            before, *after = place.split(page.read_text(encoding="utf-8"), maxsplit=1)
            page.write_text(markdown(table).join([before, *after]), encoding="utf-8", newline="\n")
    print(f"{name}: updated")


def markdown(table: pd.DataFrame) -> str:
    header, *rows = (f"| {' | '.join(cells)} |\n" for cells in [table.columns, *table.to_numpy()])
    return "".join([header, "|---" * table.shape[1] + "|\n", *rows])


if __name__ == "__main__":
    main()
