"""A Matplotlib figure that gives frames, or shows itself on the screen."""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
lazy from matplotlib import pyplot

from nc_envs.arrays import Array


class Window:
    """Draw on `figure`, then call `frame` (rgb_array) or `show` (human).

    Artists made with `animated=True` are the only ones that `frame` draws again, over a background
    that is kept until `redraw` is called.
    """

    def __init__(self, human: bool, size: tuple[float, float] = (6.4, 4.8)) -> None:
        self.human = human
        if human:
            self.figure = pyplot.figure(figsize=size, layout="constrained")
            self.figure.show(warn=False)
        else:
            self.figure = Figure(figsize=size, dpi=100, layout="constrained")
            FigureCanvasAgg(self.figure)
        self._background: object = None

    def redraw(self) -> None:
        """Say that something other than the animated artists has changed."""
        self._background = None

    def frame(self) -> Array:
        """The picture, as `(height, width, 3)` bytes."""
        canvas: FigureCanvasAgg = self.figure.canvas  # type: ignore[assignment]
        if self._background is None:
            canvas.draw()
            self._background = canvas.copy_from_bbox(self.figure.bbox)
        canvas.restore_region(self._background)
        for axes in self.figure.axes:
            for artist in axes.get_children():
                if artist.get_animated():
                    axes.draw_artist(artist)
        return np.asarray(canvas.buffer_rgba())[..., :3].copy()

    def show(self, seconds: float = 0.05) -> None:
        """Update the window on the screen, and let it handle events for a moment."""
        for artist in self.figure.findobj(lambda artist: artist.get_animated()):
            artist.set_animated(False)
        self.figure.canvas.draw_idle()
        self.figure.canvas.start_event_loop(seconds)

    def close(self) -> None:
        if self.human:
            pyplot.close(self.figure)
