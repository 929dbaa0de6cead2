from studio.library.showcase import Showcase, voices_on_offer
from studio.pipeline.showcase import ShowcaseReader


def spoken_showcase(studio, library, *names, lines=("Good morning.",), name="Shop <b>"):
    offered = voices_on_offer(library.voices.all())
    showcase = Showcase(name, exhibits=[offered[voice.lower()][0] for voice in names])
    ShowcaseReader(studio, library).read(showcase, lines)
    return showcase
