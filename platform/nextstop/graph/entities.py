"""The kinds of entity and relation in the graph (DRPR section 3.3.1)."""

from enum import IntEnum


class Entity(IntEnum):
    USER = 0
    PLACE = 1
    RPOI = 2  # a place as the end of a move; it shares the place's row
    CATEGORY = 3
    ZONE = 4


class Relation(IntEnum):
    VISIT = 0
    ALSO_VISIT = 1
    BELONG_TO = 2
    LOCATE_AT = 3


ENDS = {
    Relation.VISIT: (Entity.USER, Entity.PLACE),
    Relation.ALSO_VISIT: (Entity.PLACE, Entity.RPOI),
    Relation.BELONG_TO: (Entity.PLACE, Entity.CATEGORY),
    Relation.LOCATE_AT: (Entity.PLACE, Entity.ZONE),
}
