"""The paper's claims about the methods, the centre and its network."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from ..selector import METHODS, MODELS
from .sample import tested, tested_r
from .verdicts import (
    CONTRADICTED,
    HOLDS,
    NOT_SHOWN,
    PARTLY,
    UNAVAILABLE,
    Finding,
    Tests,
    all_of,
    controlled,
    tally,
)
from .winners import is_best

if TYPE_CHECKING:
    from .tables import Predictability


def of_winners(study: "Predictability") -> Iterator[Finding]:
    counts = study.winners.set_index("model")["n_best"].sort_values(ascending=False, kind="stable")
    listed = ", ".join(f"{method} {n}" for method, n in counts.items())

    def ahead(these: list[str], those: pd.Index) -> Tests:
        """Of the most frequent winner among ``those``."""
        mine, rival = [METHODS.index(m) for m in these], [METHODS.index(those[0])]
        drawn = study.sample.means(lambda ef: is_best(ef)[..., mine] - is_best(ef)[..., rival])
        return Tests(tested(drawn, "lead").set_axis(these), "lead", 1)

    first = ahead(["gbvs"], counts.index.drop("gbvs"))
    yield (
        "GBVS is the best method most often.",
        first.verdict,
        f"Images won: {listed}. Lead over the strongest rival, as a share of images: {first}.",
    )
    runners = ["aws+centre", "context-aware+centre"]
    rest = counts.index.drop(["gbvs", *runners])
    second = ahead(runners, rest)
    yield (
        "Next come AWS and Context-Aware, each with the centre.",
        second.verdict,
        f"Lead over {rest[0]}, as a share of images: {second}.",
    )
    profiles = study.profiles.dropna(subset="shift")
    hues = profiles["mean"][profiles["feature"] == "hue_sd"]
    yield (
        "Whichever method wins, the SD of hue averages 0.20 to 0.24.",
        tally(hues.round(2).between(0.2, 0.24)),
        f"It averages {hues.min():.2f} to {hues.max():.2f} for the {len(hues)} methods that win "
        f"often enough to tell, and {study.features['hue_sd'].mean():.2f} over all images.",
    )
    of_centre = study.profiles.set_index(["model", "feature"]).loc["centre"]
    busy = Tests(pd.DataFrame(of_centre).loc[["entropy", "regions_auto"]], "shift", 1)
    yield (
        "The centre wins on images with high entropy and many regions.",
        busy.verdict,
        f"Mean percentile of the {counts['centre']} images that it wins, less 50: {busy}.",
    )
    table = study.winners.set_index("model")
    plain, centre = Tests(table.loc[MODELS], "r_entropy", -1), Tests(table[-1:], "r_entropy", 1)
    yield (
        "As entropy rises, the plain models do worse and the centre does well.",
        all_of(plain, centre),
        f"r of Ef with entropy: {plain}; {centre}.",
    )


def of_centre(study: "Predictability") -> Iterator[Finding]:
    levels = {k: rows.set_index("model")[:-1] for k, rows in study.difficulty.groupby("images")}
    easy = Tests(levels["easiest"], "over_centre", 1)
    middle, hard = (Tests(levels[k].loc[MODELS], "over_centre", -1) for k in ("middle", "hardest"))
    yield (
        "On easy images the centre is the worst method.",
        easy.verdict,
        f"Ef less the centre's: {easy}. The images are chosen by F, which builds some of this in.",
    )
    yield (
        "Beyond the easy images, the plain models do worse than the centre.",
        all_of(middle, hard),
        f"Ef less the centre's on middling images: {middle}. On the hardest: {hard}.",
    )
    lead = study.sample.correlations(lambda ef: ef[..., :-1] - ef[..., -1:])
    shrinks = Tests(tested_r(lead).set_axis(METHODS[:-1]), "r", 1)
    yield (
        "Towards hard images the centre falls least, and the others lose their lead.",
        shrinks.verdict,
        f"r of F with the lead over the centre: {shrinks}. F contains these Ef, which builds "
        "some of this in.",
    )
    means = study.results.means["ef"]
    shares = means["centre"] / means[METHODS[4:8]]
    centre = study.results.intervals.query("score == 'ef' and model == 'centre'")
    above_chance = (centre["low"] > 0).all()  # or else its share is one of noise
    yield (
        "With the centre added, nearly all of a method's Ef is the centre's.",
        tally(shares > 0.75) if above_chance else UNAVAILABLE,
        f"The centre alone has {shares.min():.0%} to {shares.max():.0%} of the blends' mean Ef; "
        "over 75% counts as nearly all. Its weight of 0.8 makes this likely.",
    )
    orders = {k: rows.set_index("model") for k, rows in study.centre.groupby("sorted_by")}
    crossing = [model for model in MODELS if model != "wmap"]
    for claim, level, models, sign in (
        (
            "On easy images, adding the centre harms AWS, Context-Aware and GBVS.",
            "easiest",
            crossing,
            -1,
        ),
        ("It helps WMAP even on easy images.", "easiest", ["wmap"], 1),
        ("On hard images, adding the centre helps every model.", "hardest", MODELS, 1),
    ):
        plain, fair = (
            Tests(orders[by].loc[models], f"gain_{level}", sign) for by in ("f", "human_nss")
        )
        yield (
            claim,
            controlled(plain, fair),
            f"Gain in Ef on the {level} by F: {plain}. By viewers' agreement: {fair}.",
        )


def of_selector(study: "Predictability") -> Iterator[Finding]:
    claims = (
        "A network on the 21 features cannot tell which method is best.",
        "That network nearly always gives one answer.",
    )
    if not study.selection:
        yield from ((claim, UNAVAILABLE, "") for claim in claims)
        return
    table = study.selector.set_index("selector").rename(columns={"p_holm": "gain_p_holm"})
    networks = table.loc[["network", "searched-network"]]
    gains = Tests(networks, "gain", 1)
    useless = (networks["gap_closed_high"] < 1 / 3).all()
    yield (
        claims[0],
        CONTRADICTED if gains.verdict in (HOLDS, PARTLY) else HOLDS if useless else NOT_SHOWN,
        f"Gain in mean Ef over always picking one method: {gains}. The claim holds if the "
        "intervals rule out a third of the oracle's gain. It had only four fifths of "
        f"{len(study.images)} images to learn from.",
    )
    picks = study.selection.counts.set_index("selector").loc[networks.index] / len(study.images)
    usual = [f"{name} {row.idxmax()}, {row.max():.0%}" for name, row in picks.iterrows()]
    yield (
        claims[1],
        tally(picks.max(axis=1) > 0.75),
        f"The most frequent answer: {'; '.join(usual)}. Over 75% counts as nearly always.",
    )
