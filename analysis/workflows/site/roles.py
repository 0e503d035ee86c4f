"""Who may do what.

The store itself lets no member without a role, or who has signed out, reach a row or a blob. Workflows that need
more than a viewer's role ask here first.
"""

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from analysis.errors import InputError
from db.store import Store, User
from db.tables import Access, Event, Member, SignIn

VIEWER, CLINICIAN, ADMINISTRATOR = ROLES = ("viewer", "clinician", "administrator")
NO_ROLE = "none"


class NotAllowed(InputError):
    """The user's role does not reach."""


def check_member(session: Session, user: User) -> None:
    """Refuse a member who has no role, or who has signed out."""
    if _role(session, user) is None:
        raise NotAllowed("You have signed out, or have no role. Sign in, or ask an administrator for a role.")


def role_of(store: Store) -> str | None:
    """Read the user's role anew, so that signing out or losing the role acts at once."""
    if store.user.member_id is None:
        return ADMINISTRATOR
    with _unchecked(store).reading() as session:
        return _role(session, store.user)


def may(store: Store, role: str) -> bool:
    """Say whether the user has a role, or a higher one."""
    return reaches(role_of(store), role)


def reaches(own: str | None, needed: str) -> bool:
    """Say whether one role is another, or a higher one."""
    return own in ROLES[ROLES.index(needed) :]


def require(store: Store, role: str) -> None:
    """Refuse a user who has neither a role nor a higher one."""
    if not may(store, role):
        raise NotAllowed(f"That needs the role of {role}, which you do not have. An administrator can give it.")


def signed_in(
    store: Store, subject: str, name: str, *, account: str | None = None, sign_in: str | None = None
) -> Store:
    """Give the store as this person uses it. A newcomer is listed, with no role."""
    query = select(Member).filter_by(subject=subject)
    with store.reading() as session:
        member = session.scalar(query)
        is_known = sign_in is None or session.get(SignIn, sign_in) is not None
    if member is None or (member.name, member.account) != (name, account) or not is_known:
        with store.writing() as session:
            member = session.scalar(query) or Member(subject=subject)
            member.name = name
            member.account = account
            session.add(member)
            session.flush()
            if sign_in and session.get(SignIn, sign_in) is None:
                session.add(SignIn(digest=sign_in, member_id=member.id))
    # People choose their own names, so the number goes with it.
    return store.acting_as(User(f"{name} (user {member.id})", member.id, sign_in))


def sign_out(store: Store) -> None:
    """End all of the user's sign-ins, in every tab and on every machine."""
    with _unchecked(store).writing() as session:
        session.execute(update(SignIn).filter_by(member_id=store.user.member_id).values(ended=True))


def has_signed_out(store: Store) -> bool:
    """Say whether the sign-in that the user acts under has been ended."""
    with _unchecked(store).reading() as session:
        return bool(session.scalar(select(SignIn.ended).filter_by(digest=store.user.sign_in)))


def described(member: Member) -> str:
    """Name a member so that two of one name can be told apart."""
    return f"{member.name}, {member.account or member.subject.rpartition(' ')[2]}"


def members(store: Store) -> list[Member]:
    """List everyone who has signed in."""
    require(store, ADMINISTRATOR)
    with store.reading() as session:
        return list(session.scalars(select(Member).order_by(Member.id)))


def give_role(store: Store, member_id: int, role: str) -> None:
    """Give another user a role, or take theirs away."""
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
    """List who has looked at or exported what, newest first."""
    require(store, ADMINISTRATOR)
    query = select(Access).order_by(Access.id.desc()).limit(limit)
    with store.reading() as session:
        return list(session.scalars(query.filter_by(study_id=study_id) if study_id else query))


def _role(session: Session, user: User) -> str | None:
    ended = select(SignIn).filter_by(digest=user.sign_in, ended=True).exists()
    return session.scalar(select(Member.role).filter_by(id=user.member_id).where(~ended))


def _unchecked(store: Store) -> Store:
    return store.acting_as(User(store.user.name))
