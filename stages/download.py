"""Get the files that a dataset is made from, or the pretrained networks that its experiments use.

Writes  data/<scale>/downloads/<dataset>/. No other stage uses the network.
"""

import shutil

from unpaired.core.hub import WEIGHTS, folder_for, model_file
from unpaired.experiments.job import Job
from unpaired.photos import pretrained
from unpaired.pipeline import main


def run(job: Job) -> None:
    folder = job.folder("files")
    if job.module:  # MNIST, CelebA, word vectors and token tables each come their own way.
        job.helper().download(job.options, folder)
    for name in job.options.get("models", ()):
        model = {"auto": pretrained.DEFAULT, "judge": pretrained.JUDGE}.get(name, name)
        folder_for(model, folder).mkdir(exist_ok=True)
        shutil.copyfile(model_file(model, WEIGHTS), folder_for(model, folder) / WEIGHTS)


if __name__ == "__main__":
    main()
