from contextlib import closing

from curation.scoring import verdicts
from tests.stateful.rebuild import Rebuilder, read_verdicts


def test_pick_follows_the_anchor_through_replacement_and_undo(builder, tmp_path):
    def build_row(text, emotion, style, role="corpus"):
        return {"text": text, "emotion": emotion, "role": role, "audio": builder.write_clip(text, style=style)}

    def get_pick_id():
        verdicts.update_outdated_verdicts(builder.project)
        assert read_verdicts(builder.project.ledger) == rebuilder.rebuild_verdicts(builder.project)
        (take_id,) = builder.list_field("id", text="Not fair.", rank=1)
        return take_id

    builder.import_rows(
        *(build_row("It is noon.", "neutral", (0, 0, offset)) for offset in (-0.1, 0, 0.1)),
        *(build_row("Not fair.", "pout", style) for style in ((5, 0), (0, 5))),
        *(build_row("You promised.", "pout", style, "anchor") for style in ((4, 0), (0, 4))),
    )
    builder.drain_queue()
    take_ids, anchor_ids = builder.list_field("id", text="Not fair."), builder.list_field("id", role="anchor")
    with closing((rebuilder := Rebuilder(tmp_path / "copy.db")).ledger):
        for take_id, anchor_id in zip(take_ids, anchor_ids, strict=True):
            builder.approve_takes(anchor_id)
            assert get_pick_id() == take_id
        builder.undo_step()
        assert get_pick_id() == take_ids[0]
