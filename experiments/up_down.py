"""The deep belief network of Hinton, Osindero and Teh (2006), at the paper's full length."""

import boltzbook as bb
from experiments.lab import Lab

PAPER = "Hinton et al. 2006"
#: Gibbs steps at the top, for 100 epochs each. The paper gives no rates: ours fall in one line.
STAGES = {3: bb.linear(0.06, 0.04), 6: bb.linear(0.04, 0.02), 10: bb.linear(0.02)}


def run(lab: Lab) -> None:
    digits = lab.digits()
    n, layers, greedy_epochs, epochs, last_epochs = lab.size(
        (44_000, (500, 500, 2000), 30, 100, 59), (100, (20, 20, 30), 1, 1, 1)
    )
    some = digits.X[:n], digits.labels[:n]
    dbn = lab.train("greedy", bb.train_dbn, *some, layers, epochs=greedy_epochs, rng=lab.seed).model
    greedy = digits.errors(dbn)["error"]

    def tune(stage: str, dbn: bb.DBN, data: tuple, k: int, **settings: object) -> bb.DBN:
        settings |= {"k": k, "monitor": digits.errors, "every": 5, "rng": lab.seed}
        tuning = lab.train(stage, bb.up_down, dbn, *data, **settings)
        lab.curve(stage, epoch=tuning.history["epoch"], error=tuning.history["error"])
        return tuning.model

    for k, rate in STAGES.items():
        dbn = tune(f"steps-{k}", dbn, some, k, epochs=epochs, rate=rate)
    lab.row(
        "up-down-44000",
        "DBN after 300 epochs of up-down on 44,000 images, % test error",
        [digits.errors(dbn)["error"]],
        paper=PAPER,
        published="1.39",
        differs="Our own rates and momentum, batches that are shuffled and not balanced by class, "
        "and the last epoch where they took the best on a validation set.",
        greedy=greedy,
        train=digits._replace(X_test=some[0], labels_test=some[1]).errors(dbn)["error"],
    )

    everything = digits.X, digits.labels
    dbn = tune("all-images", dbn, everything, 10, epochs=last_epochs, rate=STAGES[10])
    lab.row(
        "up-down-60000",
        "DBN after 59 more epochs on all 60,000, % test error",
        [digits.errors(dbn)["error"]],
        paper=PAPER,
        published="1.25",
        differs="The network above, with 10 Gibbs steps and the last stage's rates again.",
    )
