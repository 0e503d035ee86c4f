"""Who may do what. Every workflow that changes or exports something asks here first."""

from sqlalchemy import select

from analysis.errors import InputError
from db.store import Store, User
from db.tables import Access, Event, Member

VIEWER, CLINICIAN, ADMINISTRATOR = ROLES = ("viewer", "clinician", "administrator")
NO_ROLE = "none"


class NotAllowed(InputError):
    """The user's role does not reach."""


def role_of(store: Store) -> str | None:
    """It is read anew each time, so that taking a role away acts at once."""
    if store.user.member_id is None:
        return ADMINISTRATOR
    with store.reading() as session:
        return session.scalar(select(Member.role).filter_by(id=store.user.member_id))


def may(store: Store, role: str) -> bool:
    return role_of(store) in ROLES[ROLES.index(role) :]


def require(store: Store, role: str) -> None:
    if not may(store, role):
        raise NotAllowed(f"That needs the role of {role}, which you do not have. An administrator can give it.")


def signed_in(store: Store, subject: str, name: str) -> Store:
    """The store as this person uses it. A newcomer is listed, with no role."""
    query = select(Member).filter_by(subject=subject)
    with store.reading() as session:
        member = session.scalar(query)
    if member is None or member.name != name:
        with store.writing() as session:
            session.add(member := session.scalar(query) or Member(subject=subject))
            member.name = name
    # People choose their own names, so the number goes with it.
    return store.acting_as(User(f"{name} (user {member.id})", member.id))


def members(store: Store) -> list[Member]:
    require(store, ADMINISTRATOR)
    with store.reading() as session:
        return list(session.scalars(select(Member).order_by(Member.id)))


def give_role(store: Store, member_id: int, role: str) -> None:
    require(store, ADMINISTRATOR)
    if role not in (*ROLES, NO_ROLE):
        raise InputError(f"The role must be {', '.join(ROLES)} or {NO_ROLE}.")
    if member_id == store.user.member_id:
        raise InputError("Another administrator must change your own role, so that the site always keeps one.")
    with store.writing() as session:
        if not 0 < member_id < 2**31 or (member := session.get(Member, member_id)) is None:
            raise InputError("There is no user of that number. People are listed once they have signed in.")
        member.role = None if role == NO_ROLE else role
        session.add(Event(author=store.user.name, action=f"Gave user {member_id} the role {role}"))


def log_access(store: Store, action: str, study_id: int | None = None) -> None:
    """Call it before anything is shown or handed over."""
    require(store, VIEWER)
    with store.writing(in_turn=False) as session:
        session.add(Access(author=store.user.name, action=action, study_id=study_id))


def accesses(store: Store, *, study_id: int | None = None, limit: int = 500) -> list[Access]:
    """Newest first."""
    require(store, ADMINISTRATOR)
    query = select(Access).order_by(Access.id.desc()).limit(limit)
    with store.reading() as session:
        return list(session.scalars(query.filter_by(study_id=study_id) if study_id else query))
