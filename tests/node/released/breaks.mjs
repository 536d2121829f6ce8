// Compares two declaration files, and lists what a program written against the first would miss.

import { API, ModuleKind, SymbolFlags, TypeFlags } from 'typescript/sync';

// Who supplies a value: `in` is the user, `out` is the package. An exported type may be `either`.
const FLIPPED = { in: 'out', out: 'in', either: 'either' };
const KINDS = ['Undefined', 'Null', 'StringLike', 'NumberLike', 'BooleanLike'];

const has = (type, flags) => (type.flags & flags) !== 0;
const members = (type) => (type.isUnionType() ? type.getTypes() : [type]);
const kindOf = (type) => KINDS.find((kind) => has(type, TypeFlags[kind]));
const isOptional = (type) =>
  members(type).some((it) => has(it, TypeFlags.Undefined | TypeFlags.AnyOrUnknown));
const isGeneric = (type) => members(type).some((it) => has(it, TypeFlags.Instantiable));
const isStructured = (type) => has(type, TypeFlags.Object | TypeFlags.Intersection);
const fewest = (lists, ifNone) => lists.sort((a, b) => a.length - b.length)[0] ?? [ifNone];
const under = (step, breaks) => breaks.map((it) => step + it);

class Comparison {
  #checker;
  #known = new Map();

  constructor(checker) {
    this.#checker = checker;
  }

  modules(oldFile, newFile) {
    const [old, now] = [oldFile, newFile].map((file) => this.#exports(file));
    return [...old].flatMap(([name, symbol]) => under(name, this.#symbols(symbol, now.get(name))));
  }

  values(file) {
    return [...this.#exports(file)].filter(([, it]) => it.flags & SymbolFlags.Value).map(([name]) => name);
  }

  #exports(file) {
    const checker = this.#checker;
    const target = (it) => (it.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(it) : it);
    const symbols = checker.getExportsOfModule(checker.getSymbolOfSourceFile(file));
    return new Map(symbols.map((it) => [it.name, target(it)]));
  }

  #symbols(old, now) {
    const meanings = [
      [SymbolFlags.Value, 'out', (it) => this.#checker.getTypeOfSymbol(it)],
      [
        SymbolFlags.Interface | SymbolFlags.TypeAlias,
        'either',
        (it) => this.#checker.getDeclaredTypeOfSymbol(it),
      ],
    ];
    return meanings
      .filter(([flags]) => old.flags & flags)
      .flatMap(([flags, flow, typeOf]) =>
        now?.flags & (flags | SymbolFlags.Class) ? this.#types(typeOf(old), typeOf(now), flow) : [' is gone'],
      );
  }

  #types(old, now, flow) {
    const key = `${old.id} ${now.id} ${flow}`;
    if (old.id === now.id) return [];
    if (!this.#known.has(key)) {
      // A type that holds itself is whole if the rest of it is.
      this.#known.set(key, []);
      this.#known.set(key, this.#unions(old, now, flow));
    }
    return this.#known.get(key);
  }

  /** A union may gain members, but a value that users receive stays of the kinds that it was. */
  #unions(old, now, flow) {
    const changed = [` was ${this.#checker.typeToString(old)}, and is ${this.#checker.typeToString(now)}`];
    if (flow === 'out' && isGeneric(old) && !isGeneric(now)) return changed;
    const [olds, nows] = [old, now].map((it) => members(it).flatMap((member) => this.#bounds(member)));
    const [wasAnything, isAnything] = [olds, nows].map((it) => has(it[0], TypeFlags.AnyOrUnknown));
    if (wasAnything) return isAnything || flow !== 'in' ? [] : changed;
    if (isAnything) return flow === 'in' ? [] : changed;
    if (flow === 'out' && !nows.every((it) => olds.map(kindOf).includes(kindOf(it)))) return changed;

    return olds.flatMap((member) => {
      if (flow !== 'in' && has(member, TypeFlags.Nullable | TypeFlags.Void)) return [];
      if (!isStructured(member) || kindOf(member)) {
        return nows.some((it) => this.#checker.isTypeAssignableTo(member, it)) ? [] : changed;
      }
      const tried = nows.filter(isStructured).map((it) => this.#objects(member, it, flow));
      return nows.some((it) => has(it, TypeFlags.NonPrimitive)) && flow === 'in'
        ? []
        : fewest(tried, changed[0]);
    });
  }

  #bounds(type) {
    if (!isGeneric(type)) return [type];
    return members(this.#checker.getBaseConstraintOfType(type) ?? this.#checker.getUnknownType());
  }

  #objects(old, now, flow) {
    const checker = this.#checker;
    const isList = checker.isArrayType(old) && checker.isArrayType(now);
    // Only a type from outside the package, such as Promise, can be the same on both sides.
    const isShared = old.getSymbol() !== undefined && old.getSymbol() === now.getSymbol();
    if (isList || isShared) {
      const [olds, nows] = [old, now].map((it) => (it.isTypeReference() ? checker.getTypeArguments(it) : []));
      const breaks = olds.flatMap((it, index) => under(`<${index}>`, this.#types(it, nows[index], flow)));
      const needsWritable = { in: now, out: old }[flow]?.getSymbol().name === 'Array';
      return needsWritable && !isShared ? [' differs in readonly', ...breaks] : breaks;
    }
    const [oldIndex, newIndex] = [old, now].map((it) => it.getStringIndexType());
    return [
      ...this.#slots(this.#properties(old), this.#properties(now), flow),
      ...(oldIndex ? under('[key]', newIndex ? this.#types(oldIndex, newIndex, flow) : [' is gone']) : []),
      ...['getCallSignatures', 'getConstructSignatures'].flatMap((get) =>
        old[get]().flatMap((signature) => {
          const tried = now[get]().map((it) => this.#signatures(signature, it, flow));
          return fewest(tried, ' cannot be called as before');
        }),
      ),
    ];
  }

  #properties(type) {
    const visible = type.getProperties().filter(({ name }) => !/#|^prototype$/.test(name));
    return new Map(visible.map((it) => [`.${it.name}`, this.#checker.getTypeOfSymbol(it)]));
  }

  #signatures(old, now, flow) {
    const parameters = (signature) =>
      new Map(
        signature.getParameters().map((it, index) => [`(${index})`, this.#checker.getTypeOfSymbol(it)]),
      );
    return [
      ...this.#slots(parameters(old), parameters(now), FLIPPED[flow]),
      ...under('()', this.#types(old.getReturnType(), now.getReturnType(), flow)),
    ];
  }

  /** Properties or parameters. None may go, and users need not supply a new one. */
  #slots(old, now, flow) {
    const added = [...now].filter(([name, type]) => flow === 'in' && !old.has(name) && !isOptional(type));
    return [
      ...[...old].flatMap(([name, type]) =>
        under(name, now.has(name) ? this.#types(type, now.get(name), flow) : [' is gone']),
      ),
      ...added.map(([name]) => `${name} is new and required`),
    ];
  }
}

/** For each pair of an old and a new file: its `breaks`, and the names of the old one's `values`. */
export function compareDeclarations(pairs) {
  const api = new API();
  try {
    const options = { strict: true, module: ModuleKind.Node16, skipLibCheck: true, types: [] };
    const comparison = new Comparison(api.createProgram(pairs.flat(), options).getProject().checker);
    return pairs.map(([old, now]) => ({
      breaks: [...new Set(comparison.modules(old, now))],
      values: comparison.values(old),
    }));
  } finally {
    api.close();
  }
}
