// TypeBox's builder, as far as it makes the JSON Schema of a tool's parameters.

import type { Fields } from "./types.ts";

const OPTIONAL = Symbol("optional");

type Schema = Fields & { [OPTIONAL]?: boolean };

const simple =
  (type: string) =>
  (options?: Fields): Schema => ({ type, ...options });

function object(properties: Record<string, Schema>, options?: Fields): Schema {
  const required = Object.keys(properties).filter((name) => !properties[name]?.[OPTIONAL]);
  return { type: "object", ...(required.length > 0 && { required }), properties, ...options };
}

function reshaped(schema: Schema, change: (name: string, field: Schema) => Schema | false): Schema {
  const fields = Object.entries<Schema>(schema.properties).map(([name, field]) => [name, change(name, field)]);
  return object(Object.fromEntries(fields.filter(([, field]) => field)));
}

/** An enum of numbers also maps each number back to its name. */
function valuesOf(members: Fields): unknown[] {
  const values = Object.values(members);
  return Array.isArray(members) ? values : values.filter((value) => typeof members[value] !== "number");
}

export const Type = {
  String: simple("string"),
  Number: simple("number"),
  Integer: simple("integer"),
  Boolean: simple("boolean"),
  Null: simple("null"),
  Any: (options?: Fields) => ({ ...options }),
  Unknown: (options?: Fields) => ({ ...options }),
  Unsafe: (schema?: Fields) => ({ ...schema }),
  Never: (options?: Fields) => ({ not: {}, ...options }),
  Literal: (value: unknown, options?: Fields) => ({ type: typeof value, const: value, ...options }),
  Enum: (values: Fields, options?: Fields) => ({ enum: valuesOf(values), ...options }),
  Array: (items: Schema, options?: Fields) => ({ type: "array", items, ...options }),
  Tuple: (items: Schema[], options?: Fields) => ({
    type: "array",
    items,
    minItems: items.length,
    additionalItems: false,
    ...options,
  }),
  Object: object,
  Record: (_key: Schema, value: Schema, options?: Fields) => ({
    type: "object",
    additionalProperties: value,
    ...options,
  }),
  Union: (anyOf: Schema[], options?: Fields) => ({ anyOf, ...options }),
  Intersect: (allOf: Schema[], options?: Fields) =>
    allOf.every((part) => part.properties)
      ? object(Object.assign({}, ...allOf.map((part) => part.properties)), options)
      : { allOf, ...options },
  Optional: (schema: Schema): Schema => ({ ...schema, [OPTIONAL]: true }),
  Readonly: (schema: Schema) => schema,
  Partial: (schema: Schema) => reshaped(schema, (_, field) => ({ ...field, [OPTIONAL]: true })),
  Required: (schema: Schema) => reshaped(schema, (_, field) => ({ ...field, [OPTIONAL]: false })),
  Pick: (schema: Schema, names: string[]) => reshaped(schema, (name, field) => names.includes(name) && field),
  Omit: (schema: Schema, names: string[]) => reshaped(schema, (name, field) => !names.includes(name) && field),
};

export function StringEnum(values: readonly string[], options?: Fields): Schema {
  return { type: "string", enum: [...values], ...options };
}
