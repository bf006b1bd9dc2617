"""What a reviewer sees and decides: the queue, the line view, decisions, anchors, speakers and undo."""
