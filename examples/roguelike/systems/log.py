def tell(quest, message):
    """Adds to the log. It holds messages, so its old lines too follow a change of language."""
    if len(quest.log) == quest.log.capacity:
        quest.log.pop(0)
    quest.log.append(message)
