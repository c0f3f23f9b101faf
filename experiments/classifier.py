"""The pretrained classifier of Hinton and Salakhutdinov (2006), at the paper's full length."""

import numpy as np

import boltzbook as bb
from boltzbook.arrays import Array
from boltzbook.kernels.units import draw
from boltzbook.models.rbm import hidden_means, visible_means
from boltzbook.models.rbm_rules import contrast
from boltzbook.training import Gradient
from experiments.lab import Lab

#: As in the authors' program: momentum starts low, for the first five of the 100 epochs.
PRETRAINING = {"rate": 0.1, "momentum": bb.switch(0.5, 0.9, at=0.05), "weight_decay": 0.0002}


def soft_cd(rbm: bb.RBM, v: Array, rng: np.random.Generator) -> Gradient:
    """Their CD-1, whose reconstruction is the visible means and not a draw from them."""
    h = hidden_means(rbm, v)
    copy = visible_means(rbm, draw(h, "binary", rng))
    return contrast((v, h), (copy, hidden_means(rbm, copy)))


def pretrain(lab: Lab, X: Array) -> bb.DBN:
    """A stack that never sees a label, from weights of size 0.1 and no biases."""
    layers, epochs = lab.size(((500, 500, 2000), 100), ((20, 20, 30), 1))
    rng, rbms = np.random.default_rng(lab.seed), []
    for l, width in enumerate(layers):
        if rbms:
            X = bb.DBN(rbms[-1:]).transform(X)
        W = rng.normal(0, 0.1, (X.shape[1], width))
        start = bb.RBM(W, np.zeros(len(W)), np.zeros(width))
        settings = PRETRAINING | {"epochs": epochs, "gradient": soft_cd, "rng": lab.seed}
        rbms.append(lab.train(f"layer-{l}", bb.train_rbm, X, start=start, **settings).model)
    return bb.DBN(rbms)


def run(lab: Lab) -> None:
    digits = lab.digits()
    start = pretrain(lab, digits.X).classifier(10)
    settings = {"epochs": lab.size(77, 1), "rate": 0.03, "momentum": 0.8, "rng": lab.seed}
    settings |= {"start": start, "monitor": digits.errors}
    history = lab.train("tuning", bb.train_mlp, digits.X, digits.labels, **settings).history
    lab.curve("classifier", epoch=history["epoch"], error=history["error"])
    lab.row(
        "classifier",
        "Pretrained classifier, full schedule, % test error",
        history["error"][-1:],
        paper="Hinton and Salakhutdinov 2006",
        published="1.2",
        differs="Their epochs, rates and momenta. In backpropagation, one rate serves every layer "
        "and bias, and there is no weight decay.",
    )
