"""Sort support messages into topics, with no labels, and route new messages to them."""

import numpy as np

import kentron

# A message is an opening, one of a topic's subjects, one of its troubles and an ending.
OPENINGS = ["", "Hi, ", "Hello! ", "Please help: ", "Sorry to bother you, but "]
ENDINGS = ["", " Thanks.", " What should I do?", " This is urgent."]
TOPICS = [
    (
        ["my parcel", "the parcel I ordered", "the delivery", "my package delivery"],
        ["has not arrived", "arrived late", "is stuck with the courier", "has no courier tracking"],
    ),
    (
        ["my password", "the login code", "my account login", "the password reset"],
        [
            "is rejected at sign-in",
            "locked me out",
            "expired at sign-in",
            "keeps my account locked",
        ],
    ),
    (
        ["my invoice", "the last invoice", "the card payment", "my monthly payment"],
        ["was charged twice", "needs a refund", "charged too much", "was never refunded"],
    ),
    (
        ["the battery", "the phone battery", "my screen", "the phone screen"],
        ["is overheating", "broke within a week", "overheats and flickers", "is broken"],
    ),
]

rng = np.random.default_rng(0)
topics = rng.choice(len(TOPICS), 600, p=[0.4, 0.25, 0.2, 0.15])
messages = [
    "{}{} {}.{}".format(*map(rng.choice, [OPENINGS, *TOPICS[topic], ENDINGS])) for topic in topics
]

found = kentron.segment({"message": messages}, len(TOPICS), text="message")
print("topic  messages  top words, and the most typical message")
for topic, (size, words) in enumerate(zip(found.sizes, found.names, strict=True)):
    typical = np.where(found.labels == topic, found.distances, np.inf).argmin()
    print(f"{topic:5}  {size:8}  {words}\n{'':17}{messages[typical]}")

# Text is compared by runs of letters, so typos do little harm.
new = ["where is my parcle? the courrier never came", "refund the invoce please"]
for message, topic in zip(new, found.assign({"message": new}).labels, strict=True):
    print(f"{message!r} goes to topic {topic}.")
