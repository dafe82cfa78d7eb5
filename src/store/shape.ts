// Checks of the shape of a parsed JSON value. Each is a type guard, so a format's type follows from its shape.
import { isRecord } from "../system/text.ts";

export type Shape<T> = (value: unknown) => value is T;

export type TypeOf<S> = S extends Shape<infer T> ? T : never;

/** A key whose shape allows undefined is optional. */
type Fields<S> =
  & { [Key in keyof S as undefined extends TypeOf<S[Key]> ? never : Key]: TypeOf<S[Key]> }
  & { [Key in keyof S as undefined extends TypeOf<S[Key]> ? Key : never]?: TypeOf<S[Key]> };

export const isText: Shape<string> = (value) => typeof value === "string";
export const isNumber: Shape<number> = (value) => typeof value === "number";
export const isBoolean: Shape<boolean> = (value) => typeof value === "boolean";

export function oneOf<const T>(...known: T[]): Shape<T> {
  return (value): value is T => known.some((one) => one === value);
}

export function optional<T>(shape: Shape<T>): Shape<T | undefined> {
  return (value) => value === undefined || shape(value);
}

export function orNull<T>(shape: Shape<T>): Shape<T | null> {
  return (value) => value === null || shape(value);
}

export function listOf<T>(shape: Shape<T>): Shape<T[]> {
  return (value) => Array.isArray(value) && value.every(shape);
}

export function mapOf<T>(shape: Shape<T>): Shape<Record<string, T>> {
  return (value): value is Record<string, T> => isRecord(value) && Object.values(value).every(shape);
}

function hasFields(value: unknown, shapes: Partial<Record<string, Shape<unknown>>>): boolean {
  return isRecord(value) && Object.entries(shapes).every(([key, shape]) => shape?.(value[key]));
}

/** An object with these keys. Other keys are allowed. */
export function fields<S extends Record<string, Shape<unknown>>>(shapes: S): Shape<Fields<S>> {
  return (value): value is Fields<S> => hasFields(value, shapes);
}

/** An object of a type that is declared elsewhere. Only the keys in `shapes` are checked. */
export function someFields<T>(shapes: { [Key in keyof T & string]?: Shape<unknown> }): Shape<T> {
  return (value): value is T => hasFields(value, shapes);
}
