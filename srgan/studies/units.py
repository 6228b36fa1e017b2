"""Which files count as one independent unit: a person, with copies counted once."""

from collections.abc import Mapping, Sequence

from PIL import Image

from srgan.data.screening import DuplicateFinder
from srgan.data.splitting import persons


class People:
    """Show it each picture with `see`, and then ask whose it is."""

    def __init__(
        self, names: Sequence[str], independent: bool, stated: Mapping[str, str] | None = None
    ) -> None:
        """A person is as `stated`; or else as the names say, unless every file is `independent`."""
        self._person = {name: name for name in names} if independent else persons(names)
        self._person |= stated or {}
        self._same_as: dict[str, str] = {}
        self._copies = DuplicateFinder()
        self.is_guessed = not independent and len(set(self._person.values())) < len(set(names))

    def see(self, name: str, picture: Image.Image) -> None:
        if (original := self._copies.earlier_copy(name, picture)) and self[name] != self[original]:
            self._same_as[self[name]] = self[original]

    def __getitem__(self, name: str) -> str:
        person = self._person[name]
        while person in self._same_as:
            person = self._same_as[person]
        return person

    @property
    def note(self) -> str:
        if not self.is_guessed:
            return ""
        return (
            "Files in one folder, or with one name up to an underscore, count as one person;"
            " --independent says that they are not."
        )
