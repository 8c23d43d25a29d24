"""The JSON bodies of requests. `reidserve.records` holds those of responses."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, GetPydanticSchema
from pydantic_core.core_schema import literal_schema

from reidserve.datasets.records import Label, Metadata, Moment, Name, PersonName
from reidserve.matching.builtin import BUILTIN
from reidserve.matching.presets import PRESET_NAMES
from reidserve.roles import Role

PresetName = Annotated[str, GetPydanticSchema(lambda *_: literal_schema([*PRESET_NAMES]))]
MethodName = Annotated[str, GetPydanticSchema(lambda *_: literal_schema([*PRESET_NAMES, *BUILTIN]))]
Names = Annotated[list[Name], Field(max_length=1000)]


class Incoming(BaseModel):
    """A request body. Unknown fields are refused, so that a misspelt option is not ignored."""

    model_config = ConfigDict(extra="forbid")


class Retention(Incoming):
    days: int | None = Field(
        ge=1,
        le=36_500,
        strict=True,
        description="Counted from when each image was stored. Null keeps images for ever.",
        examples=[30],
    )


class ImageLabels(Incoming):
    """An image's new labels. A field that is left out stays as it is, and null clears one."""

    identity: PersonName | None = Field(None, examples=["Zoë"])
    camera: Label | None = Field(None, examples=["door"])
    track_id: Label | None = Field(None, examples=["41"])
    captured_at: Moment | None = None
    external_id: Name | None = Field(None, examples=["frame-1093-box-2"])
    metadata: Metadata | None = Field(None, examples=[{"confidence": 0.97}])


class Keys(Incoming):
    upload_keys: Names


class Renaming(Incoming):
    name: Label = Field(description="If the name is taken, the two merge.", examples=["Zoë"])


class Training(Incoming):
    galleries: Names = Field(
        min_length=1, description="Whose labelled images to train on.", examples=[["labelled"]]
    )
    preset: PresetName = "default"
    activate_on: Names = Field(
        [], description="Galleries to switch to the new model.", examples=[["lobby"]]
    )
    shared_identities: bool = Field(
        False, description="Whether one name in two galleries is one person."
    )
    force: bool = Field(
        False, description="Switch even if the model is worse, or the labels look wrong."
    )
    fine_tune: bool = Field(
        False, description="Tune the preset's network too. It is meant for large sites."
    )


class Switch(Incoming):
    model_id: Name = Field(examples=["trained-1"])


class Evaluation(Incoming):
    gallery: Name = Field(examples=["labelled"])
    preset: MethodName = Field("default", description="Or the id of a built-in model, to test it.")
    splits: int = Field(10, ge=1, le=100, description="How many random splits to average over.")


class KeyRequest(Incoming):
    name: Label = Field(description="What it is for.", examples=["front desk"])
    role: Role = "search"
    galleries: list[Name] | None = Field(
        None, min_length=1, max_length=1000, description="Null for all.", examples=[["lobby"]]
    )


class KeyedLabels(ImageLabels):
    """The labels of the image that is stored under an upload key."""

    upload_key: Name


class GivenLabels(Incoming):
    images: list[KeyedLabels] = Field(max_length=1000)
    fields: list[
        Literal["identity", "camera", "track_id", "captured_at", "external_id", "metadata"]
    ] = Field(max_length=6, description="The labels to compare. One that is left out is null.")
    relabel: bool = Field(False, description="Give the stored images these labels.")
