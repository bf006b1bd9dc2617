"""The listening room built from stock Gradio components: a click updates eight players, eight texts and a plot."""

import random
import sys
from itertools import cycle, islice

import gradio as gr
import plotly.graph_objects as go

_TAKE_COUNT = 8


def main(clip_paths: list[str]) -> None:
    path_cycle = cycle(clip_paths)  # A player that receives the same clip again does not play.

    def load_next_line() -> list[object]:
        line_paths = list(islice(path_cycle, _TAKE_COUNT))
        figure = go.Figure(go.Scatter(y=[random.random() for _ in line_paths], mode="markers"))
        return [*line_paths, *line_paths, figure]

    with gr.Blocks(analytics_enabled=False) as blocks:
        button = gr.Button("Next line", elem_id="next")
        players = [gr.Audio(autoplay=index == 0) for index in range(_TAKE_COUNT)]
        button.click(load_next_line, None, [*players, *(gr.Textbox() for _ in players), gr.Plot()])
    _, url, _ = blocks.launch(quiet=True, prevent_thread_lock=True, allowed_paths=clip_paths, ssr_mode=False)
    print(url, flush=True)
    blocks.block_thread()


if __name__ == "__main__":
    main(sys.argv[1:])
