"""The rows of the sweep: each piece of work as a command, and as a call in Python."""

from dataclasses import dataclass

DATA = "bari2025+desi-dr1"
SEARCHES = "bari2025+desi-dr1+legend2025+cuore2025"
CHAIN_FLAGS, CHAIN = "--data bari2025 --sum-chain chain.txt", "data='bari2025', sum_chain='chain.txt'"


@dataclass(frozen=True)
class Work:
    name: str
    arguments: str
    call: str
    needs_network: bool = False


def works(size: int) -> list[Work]:
    """Those that have a size, at ``size`` times the usual one. The others are listed for a size of 1 only."""
    sized = on_files(size) + on_points(size) + on_toys(size)
    return sized + of_one_size() + slowest() if size == 1 else sized


def on_files(size: int) -> list[Work]:
    """Their size is that of a file, or of the study in one."""
    return [
        Work("`table`, chain of 10 MB", f"table {CHAIN_FLAGS}", f"table({CHAIN})"),
        Work("`explain`, that chain", f"explain --param E {CHAIN_FLAGS}", f"explain('E', {CHAIN})"),
        Work("`posterior`, that chain", f"posterior --param E {CHAIN_FLAGS}", f"str(posterior('E', {CHAIN}))"),
        Work(
            "`reweight`, that chain",
            f"reweight --param E {CHAIN_FLAGS} -o out",
            f"reweight('E', {CHAIN}, output='out2')",
        ),
        Work("`robust`, that chain", f"robust {CHAIN_FLAGS}", f"robust({CHAIN})"),
        Work("`report`, that chain", f"report {CHAIN_FLAGS} -o report", f"report({CHAIN}, output='report2')"),
        Work(
            "`table`, noisy table of 2,001 rows",
            "table --data bari2025 --sum-table noisy.txt --table-kind chi2",
            "table(data='bari2025', sum_table='noisy.txt', table_kind='chi2')",
        ),
        Work(
            "`table`, NuFIT files of 5 MB",
            "table --osc-table no.txt.xz io.txt.xz --sum-limit 0.11",
            "table(osc_table=('no.txt.xz', 'io.txt.xz'), sum_limit=0.11)",
        ),
        Work(
            "`convert`, 10,000 rows",
            "convert --file scores.csv --column score --as score",
            "convert_file('scores.csv', 'score', 'score').to_csv()",
        ),
        Work(
            "`convert`, calibrated on 10,000 rows",
            "convert --score 0.7 --calibration scores.csv --column score",
            "read_calibration('scores.csv', 'score')(0.7)",
        ),
        Work("`run`, 24 rows", "run job.toml --out job", "run_job('job.toml', 'job2')"),
        Work("`summary`, 24 rows", "summary done", "summary('done')"),
        Work("`cite`, 24 rows", "cite results.json", "cite(load_results('results.json'))"),
        Work(
            "`plot`, 24 rows",
            "plot results.json -o rows.pdf",
            "save_figure(plot(load_results('results.json')), 'rows.pdf')",
        ),
        Work(
            "`evidence`, dynesty with 50 live points",
            f"evidence --param D --data {DATA} --engine dynesty --nlive {50 * size}",
            f"evidence('D', '{DATA}', engine='dynesty', nlive={50 * size})",
        ),
    ]


def on_points(size: int) -> list[Work]:
    """Their size is a number of points or outcomes."""
    points, outcomes = 21 * size, 1024 * size

    def scan(name: str, over: str, low: float, high: float, data: str) -> Work:
        return Work(
            f"`scan`, 21 values of {name}",
            f"scan --data {data} --over {over} --range {low} {high} --points {points}",
            f"scan('{over}', ({low}, {high}), data='{data}', points={points})",
        )

    return [
        scan("a preset's field", "desi-dr1.sd", 0.02, 0.2, DATA),
        scan("a prior's edge", "mu-hi", 0.05, 5, DATA),
        scan("a half-life limit", "legend2025.limit", 1e26, 1e28, "bari2025+legend2025"),
        Work(
            "`scan`, map of 21 × 21 with its figure",
            f"scan --data {DATA} --over desi-dr1.sd --range 0.02 0.2 --over desi-dr1.mean --range -0.1 0.1 "
            f"--points {points} --points 21 -o map.pdf",
            f"save_figure(plot_scan(scan(('desi-dr1.sd', 'desi-dr1.mean'), ((0.02, 0.2), (-0.1, 0.1)), "
            f"data='{DATA}', points=({points}, 21))), 'map.pdf')",
        ),
        Work(
            "`forecast`, Σ, 1,024 outcomes",
            f"forecast --data bari2025 --sum-error 0.03 --true-ordering IO --outcomes {outcomes}",
            f"forecast(data='bari2025', sum_error=0.03, true_ordering='IO', outcomes={outcomes})",
        ),
        Work(
            "`forecast`, Σ and a counting search",
            "forecast --presets own.toml --data bari2025+xenon --future xenon --sum-error 0.03 --true-ordering IO "
            f"--outcomes {outcomes}",
            "forecast(presets='own.toml', data='bari2025+xenon', future='xenon', sum_error=0.03, true_ordering='IO', "
            f"outcomes={outcomes})",
        ),
    ]


def on_toys(size: int) -> list[Work]:
    """Their size is a number of toys, or of values of δCP."""
    toys = 100_000 * size
    return [
        Work("`lbl simulate`, 100,000 toys", f"lbl simulate --toys {toys} -o toys.npz", f"lbl.simulate({toys})"),
        Work(
            "`lbl asimov`, δCP free, 2,000 toys",
            f"lbl asimov --delta 1 --toys {2000 * size}",
            f"lbl.asimov(delta=1.0, toys={2000 * size}).error_rate",
        ),
        Work(
            "`significance`, 40,000 toys with two searches",
            f"significance --data {SEARCHES} --toys {40_000 * size}",
            f"significance('{SEARCHES}', toys={40_000 * size})",
        ),
        Work("`lbl curve`, 24 points", f"lbl curve --points {24 * size}", f"lbl.curve(points={24 * size})"),
        Work(
            "`lbl sensitivity`, 500 toys a point, no network",
            f"lbl sensitivity --exposure 1.5 --method llh --method bayes --toys {500 * size}",
            f"lbl.sensitivity(exposures=[1.5], methods=['llh', 'bayes'], toys={500 * size})",
        ),
        Work(
            "`lbl train`, 100,000 toys",
            f"lbl train --experiment nova-free --toys {toys} -o model.npz",
            f"lbl.train({toys}, 'nova-free')",
            needs_network=True,
        ),
        Work(
            "`lbl score`",
            "lbl score counts.csv --model model.npz",
            "lbl.score('counts.csv', 'model.npz')",
            needs_network=True,
        ),
        Work(
            "`lbl compare`, 100,000 toys and as many to train",
            f"lbl compare --toys {toys} --train-toys {toys}",
            f"lbl.compare({toys}, train_toys={toys}).metrics",
            needs_network=True,
        ),
        Work(
            "`lbl two-flavour`, 10,000 toys and 100,000 to train",
            f"lbl two-flavour --toys {10_000 * size} --train-toys {toys}",
            f"lbl.two_flavour({10_000 * size}, train_toys={toys})",
            needs_network=True,
        ),
    ]


def of_one_size() -> list[Work]:
    return [
        Work("`significance`", "significance --data nufit6.1+desi-dr2", "significance('nufit6.1+desi-dr2')"),
        Work("`release`", "release daya-bay-2025", "release('daya-bay-2025')"),
        Work(
            "`fit`, JUNO with T2K and NOvA",
            "fit --data juno2026+t2k2023+nova2020",
            "str(fit('juno2026+t2k2023+nova2020'))",
        ),
        Work("`fit`, two presets", "fit --data juno2026+t2k-nova2025", "fit('juno2026+t2k-nova2025')"),
        Work("`list`", "list", "catalogue()"),
        Work("`evidence`", f"evidence --param B --data {DATA}", f"evidence('B', '{DATA}')"),
        Work(
            "`evidence`, 12% errors",
            "evidence --param B --data wide+cosmo09 --presets own.toml",
            "evidence('B', 'wide+cosmo09', presets='own.toml')",
        ),
        Work(
            "`evidence`, a box that cuts the posterior",
            "evidence --param C --data osc --bounds 1e-6 0.051",
            "evidence('C', 'osc', bounds=(1e-6, 0.051))",
        ),
        Work(
            "`evidence`, spectra",
            "evidence --param D --data bari2025 --spectra counts.csv",
            "evidence('D', 'bari2025', spectra='counts.csv')",
        ),
        Work(
            "`explain`, two searches, with its figure",
            f"explain --param C --data {SEARCHES} -o parts.pdf",
            f"save_figure(plot_explanation(explain('C', '{SEARCHES}')), 'parts.pdf')",
        ),
        Work(
            "`posterior`, two searches, with its figure",
            f"posterior --param C --data {SEARCHES} -o masses.pdf",
            f"save_figure(plot_posterior(posterior('C', '{SEARCHES}')), 'masses.pdf')",
        ),
        Work(
            "`robust`, two searches, with its figure",
            f"robust --data {SEARCHES} --near D -o classes.pdf",
            f"save_figure(plot_robustness(robust('{SEARCHES}', near='D')), 'classes.pdf')",
        ),
        Work("`lbl fit`", "lbl fit counts.csv", "lbl.fit('counts.csv').ln_b"),
    ]


def slowest() -> list[Work]:
    """The longest that a command is known to take with its default sizes."""
    return [
        Work("`lbl sensitivity`, all defaults", "lbl sensitivity", "lbl.sensitivity()", needs_network=True),
        Work(
            "`lbl sensitivity` of `nova-systematics`",
            "lbl sensitivity --experiment nova-systematics",
            "lbl.sensitivity('nova-systematics')",
            needs_network=True,
        ),
        Work(
            "`lbl compare` of `nova-systematics`",
            "lbl compare --experiment nova-systematics",
            "lbl.compare(experiment='nova-systematics').metrics",
            needs_network=True,
        ),
        Work(
            "`evidence`, dynesty under prior B",
            f"evidence --param B --data {DATA} --engine dynesty",
            f"evidence('B', '{DATA}', engine='dynesty')",
        ),
        Work(
            "`scan`, 21 limits on Σ with 20% errors",
            "scan --data wider --presets own.toml --over sum-limit --range 0.05 0.3",
            "scan('sum-limit', (0.05, 0.3), data='wider', presets='own.toml')",
        ),
    ]
