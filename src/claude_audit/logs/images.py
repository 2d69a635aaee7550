"""An image's bytes say nothing of its tokens, so each is given a usual weight."""

import re

from claude_audit.claude_code.records import Block
from claude_audit.domain import owners
from claude_audit.logs.thread import Thread
from claude_audit.logs.values import part_decoder

IMAGE_WEIGHT = 3_500  # the bytes of text that have as many tokens as a screenshot

_IS_LIST = re.compile(rb"\[")
_decode_blocks = part_decoder(list[Block])


def take_image(thread: Thread) -> None:
    """One that the person pasted."""
    thread.receive(owners.IMAGES, IMAGE_WEIGHT)
    thread.mark("image")


def weigh_result(result: Block, thread: Thread) -> int:
    """The size of a tool's result. The thread is told if it holds an image."""
    if not _IS_LIST.match(result.content):  # plain text, as nearly all are
        return len(result.content) + 1
    blocks = _decode_blocks(result.content)
    images = sum(block.type == "image" for block in blocks)
    if not images:
        return len(result.content)
    thread.mark("image")
    return images * IMAGE_WEIGHT + sum(len(block.text) for block in blocks)
