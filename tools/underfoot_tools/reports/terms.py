"""What a report's words mean. A page explains those that it uses."""

import re

TERMS = {
    "IoU": "Of the pixels that are a class or are called so, the share that are both. 100 is perfect.",
    "mIoU": "The mean of every class's IoU, so a rare class counts as much as a common one.",
    "Pixel accuracy": "The share of labelled pixels that got their true class.",
    "Recall": "Of the pixels that are a class, the share that are called so.",
    "Precision": "Of the pixels that are called a class, the share that are so.",
    "Unknown": "Pixels that the model gives no class. They count as wrong, and are never driven on.",
    "Unfamiliar": "A frame so unlike the model's training data that the vehicle stops.",
    "Calibration error": "The usual gap between the model's confidence and how often it is right. 0 is perfect.",
    "AUROC": "The chance that a right pixel has more confidence than a wrong one. 0.5 is no better than guessing.",
    "Needless stops": "Frames whose lower middle is all drivable, but where the model would stop.",
    "Missed stops": "Frames with over a tenth of their lower middle not drivable, where the model would go on.",
    "Dangerous mistakes": "What is called drivable or landable but is not. Near and rare things count most.",
    "Budget": "The time that labelling one frame may take. A slower frame is late, and the vehicle stops.",
    "p50": "The time of a typical frame: half of them are quicker.",
    "p99": "The time that 99 frames in 100 stay within.",
    "p99.9": "The time that 999 frames in 1,000 stay within.",
    "Age": "The time from a frame's capture to its result.",
    "Jitter": "How much the time between two results varies.",
    "Dropped": "Frames that were never labelled, because a newer one had come.",
    "Throttling": "The board slowed its processor, for heat or for lack of power.",
}


def terms_in(text: str) -> dict[str, str]:
    return {term: meaning for term, meaning in TERMS.items() if re.search(rf"\b{re.escape(term)}\b", text, re.I)}
