"""A stand-in for Slicer's ``qt`` module: real Qt through PySide6, with PythonQt's rules.

The aim is one-sided. Whatever passes here should behave the same in Slicer; an idiom on
which the two bindings disagree is refused even when PythonQt would put up with it.
"""

import enum
import inspect
import os
import traceback
import weakref
from typing import ClassVar

from PySide6 import QtCore, QtGui, QtWidgets

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
application = QtWidgets.QApplication.instance() or QtWidgets.QApplication([])
callback_errors = []  # Qt swallows exceptions from slots and events; tests assert this stays empty.

timers = weakref.WeakSet()

_EVENTS = ("paintEvent", "resizeEvent", "mousePressEvent")
_REFUSED = {"Signal", "Slot", "Property", "QThread", "QThreadPool"}
_QT6_ONLY = {"setRowVisible", "checkStateChanged", "position", "globalPosition"}
_classes = {}


class _Enum(int):
    """PythonQt enums are ints; PySide6 wants its own type back."""

    def __new__(cls, native):
        self = super().__new__(cls, native.value)
        self._native = native
        return self

    def __or__(self, other):
        return _Enum(self._native | other._native)


def _wrap(value):
    if isinstance(value, enum.Enum):
        return _Enum(value)
    if isinstance(value, (list, tuple)):
        return tuple(map(_wrap, value))
    if isinstance(value, type) and issubclass(value, enum.Enum):
        raise AttributeError("use the flat spelling of the enum, such as qt.Qt.AlignCenter")
    native_class = next((c for c in type(value).__mro__ if c.__module__.startswith("PySide6.")), None)
    if native_class is None:
        return value
    proxy = getattr(value, "_proxy", None)
    if proxy is None:
        proxy = object.__new__(wrap_class(native_class))
        proxy.__dict__["_native"] = value
    return proxy


def _unwrap(value):
    if isinstance(value, (list, tuple)):
        return [_unwrap(item) for item in value]
    return value._native if isinstance(value, (_Proxy, _ProxyClass, _Enum)) else value


def _positional(function):
    def call(*args, **keywords):
        if keywords:
            raise ValueError("PythonQt takes no keyword arguments")
        return _wrap(function(*map(_unwrap, args)))

    return call


def _guarded(callback, count=None):
    def call(*args):
        try:
            callback(*map(_wrap, args[:count]))
        except Exception as error:
            traceback.print_exc()
            callback_errors.append(error)

    return call


class _Signal:
    def __init__(self, owner, name, count=None):
        self._owner, self._name, self._count = owner, name, count

    def connect(self, callback):
        parameters = inspect.signature(callback).parameters.values()
        if any(p.kind is p.VAR_POSITIONAL for p in parameters) and self._count is None:
            raise TypeError("a *args slot gets different arguments on Qt 5 and 6; spell out the signature")
        count = len(parameters) if self._count is None else self._count
        call = _guarded(callback, count)
        slot = (lambda: call(), lambda a: call(a), lambda a, b: call(a, b))[min(count, 2)]
        native = self._owner._native
        getattr(native, self._name).connect(slot)
        native.__dict__.setdefault("_slots", {})[self._name, callback] = slot
        return True

    def disconnect(self, callback):
        native = self._owner._native
        getattr(native, self._name).disconnect(native._slots.pop((self._name, callback)))
        return True


class _ProxyClass(type):
    def __getattr__(cls, name):
        if name.startswith("_"):
            raise AttributeError(name)
        meta = getattr(cls._native, "staticMetaObject", None)
        if meta is not None and meta.indexOfSlot(name + "()") >= 0:
            raise AttributeError(f"{name} is a slot; PythonQt needs an instance to call it")
        value = getattr(cls._native, name)
        return _positional(value) if callable(value) and not isinstance(value, type) else _wrap(value)

    def __init__(cls, name, bases, namespace):
        super().__init__(name, bases, namespace)
        if {"sizeHint", "minimumSizeHint", "getSizeHint", "getMinimumSizeHint"} & namespace.keys():
            raise TypeError("size hint overrides are named differently in PythonQt; call setMinimumSize instead")


class _Proxy(metaclass=_ProxyClass):
    def __init__(self, *args, **keywords):
        if keywords:
            raise ValueError("PythonQt takes no keyword arguments")
        native_class = type(self)._native
        overridden = [name for name in _EVENTS if any(name in vars(c) for c in type(self).__mro__)]
        if self._is_subclass():
            forward = {name: lambda _, event, name=name: _guarded(getattr(self, name))(event) for name in overridden}
            native_class = type(native_class.__name__, (native_class,), {**forward, "_proxy": self})
        self.__dict__["_native"] = native_class(*map(_unwrap, args))
        if native_class is QtCore.QTimer:
            timers.add(self)

    def _is_subclass(self):
        return type(self) not in _classes.values()

    def _property(self, name):
        if isinstance(self._native, QtCore.QObject):
            meta = type(self._native).staticMetaObject
            index = meta.indexOfProperty(name)
            return meta.property(index) if index >= 0 else None

    def __getattr__(self, name):
        if name.startswith("_") or name in _QT6_ONLY:
            raise AttributeError(name)
        if self._property(name) is not None:
            getter = getattr(self._native, name, None)
            return _wrap(getter() if callable(getter) else self._native.property(name))
        value = getattr(self._native, name)
        if isinstance(value, QtCore.SignalInstance):
            return _Signal(self, name)
        return _positional(value) if callable(value) else _wrap(value)

    def __setattr__(self, name, value):
        declared = self._property(name)
        if declared is not None:
            if not declared.isWritable():
                raise AttributeError(f"property {name} is read-only")
            setter = getattr(self._native, "set" + name[0].upper() + name[1:], None)
            if setter is not None:
                setter(_unwrap(value))
            elif not self._native.setProperty(name, _unwrap(value)):
                raise AttributeError(f"property {name} does not accept {value!r}")
        elif self._is_subclass() and not hasattr(self._native, name):
            self.__dict__[name] = value
        else:
            raise AttributeError(f"cannot add attribute {name} to a Qt object")

    def _signal(self, signature):
        normalized = QtCore.QMetaObject.normalizedSignature(signature).data().decode()
        meta = type(self._native).staticMetaObject
        index = meta.indexOfSignal(normalized)
        if index < 0:
            raise AttributeError(f"no signal {signature}; Slicer would only log this")
        return _Signal(self, normalized.partition("(")[0], meta.method(index).parameterCount())

    def connect(self, signature, callback):
        return self._signal(signature).connect(callback)

    def disconnect(self, signature, callback):
        return self._signal(signature).disconnect(callback)

    def __eq__(self, other):
        return self._native == _unwrap(other)

    def __hash__(self):
        return id(self._native)


def wrap_class(native_class):
    if native_class not in _classes:
        parent = next((c for c in native_class.__bases__ if c.__module__.startswith("PySide6.")), None)
        base = wrap_class(parent) if parent else _Proxy
        _classes[native_class] = _ProxyClass(native_class.__name__, (base,), {"_native": native_class})
    return _classes[native_class]


class QFileDialog:
    """Answers with the paths that a test puts in ``answers``. PythonQt returns a string where PySide6 has a pair."""

    answers: ClassVar[list[str]] = []

    @classmethod
    def getOpenFileName(cls, parent, caption, folder, name_filter, /):
        return str(cls.answers.pop(0))

    getSaveFileName = getOpenFileName

    @classmethod
    def getExistingDirectory(cls, parent, caption, folder, /):
        return str(cls.answers.pop(0))


def __getattr__(name):
    if name.startswith("Q") and name not in _REFUSED:
        for module in (QtCore, QtGui, QtWidgets):
            if hasattr(module, name):
                return wrap_class(getattr(module, name))
    raise AttributeError(f"qt.{name} is not available in the stand-in")
