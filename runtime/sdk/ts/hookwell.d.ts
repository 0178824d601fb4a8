// Hookwell's types for TypeScript exports. The web APIs are declared by TypeScript's own "webworker" library,
// of which an export has the part that the guide to exports lists.
// For Buffer and Node's modules, install @types/node and add "node" to "types" in tsconfig.json.

declare namespace NodeJS {
  interface ProcessEnv {
    [name: string]: string | undefined
  }
  interface Process {
    /** The package's variables, and the secrets that are exposed to it. */
    env: ProcessEnv
  }
}

declare var process: NodeJS.Process

declare module 'kody:runtime' {
  /** The argument of an export whose webhook has the default inputMode, "request". */
  export interface WebhookInput<Json = unknown> {
    webhook: {
      packageKodyId: string
      name: string
      /** When the delivery arrived, as an ISO 8601 timestamp. */
      receivedAt: string
      deliveryId: string
      /** 1 for the first run of a delivery. */
      attempt: number
    }
    request: {
      method: string
      contentType: string | null
      /** The allowed headers, by lower-case name. */
      headers: Record<string, string>
      /** The last value of each of the query's fields. */
      query: Record<string, string>
      /** Every value of each, in order. */
      queryAll: Record<string, string[]>
      /** The last value of each field of a form body, URL-encoded or multipart. */
      form?: Record<string, string>
      /** Every value of each, in order. */
      formAll?: Record<string, string[]>
      /** The uploads of a multipart form. */
      files?: WebhookFile[]
      /** The charset that the body was decoded from, where that is not UTF-8. */
      charset?: string
      /** The body as text. It costs nothing until it is read. */
      body: string
      /** The body's exact bytes, present where they are not UTF-8. */
      bodyBase64?: string
      /** The parsed body, or null if it is not JSON. It costs nothing until it is read. */
      json: Json | null
    }
  }

  /** An upload in a multipart form. */
  export interface WebhookFile {
    /** The name of the form's field. */
    field: string
    /** The file's name, as the sender gave it. */
    name: string
    type: string
    size: number
    /** Decoded when it is first read. JSON.stringify leaves it out. */
    bytes: Uint8Array<ArrayBuffer>
    bytesBase64: string
  }

  /** The result of an export whose webhook has the responseFormat "http". A Response will do too. */
  export interface HttpResult {
    status?: number
    headers?: Record<string, string>
    body?: string
  }

  /** The package's own JSON values by key. A run's writes are kept only if the run succeeds. */
  export interface PackageStorage {
    /** Gives null for a key that is not set. */
    get<Value = unknown>(key: string): Promise<Value | null>
    set(key: string, value: unknown): Promise<void>
    /** Tells whether the key was set. */
    delete(key: string): Promise<boolean>
    /** Lists keys in byte order. While `more` is true, go on with the last key as `after`. */
    list(options?: { prefix?: string; after?: string; limit?: number }): Promise<{ keys: string[]; more: boolean }>
  }

  export function packageStorage(): PackageStorage

  /** A follow-up run of one of the package's exports. */
  export interface WorkflowInput {
    /** A key of "exports" in package.json. */
    exportName: string
    /** The export's argument: an object that JSON can hold. */
    params?: object
    /** Up to a year ahead: a Date, an ISO 8601 timestamp with its zone, or Unix milliseconds. The default is now. */
    runAt?: Date | string | number
    /** If the export has had a run with this key, and the same workflowName, nothing is created. */
    idempotencyKey?: string
    workflowName?: string
  }

  export interface WorkflowResult {
    ok: true
    /** The same for every call with the same key. It is not a delivery's id, which the run gets once it is created. */
    id: string
    workflow_name: string
    export_name: string
    run_at: string
  }

  export const workflows: {
    /** Asks for a follow-up run. It is created when this run succeeds, and not if it fails. */
    create(input: WorkflowInput): Promise<WorkflowResult>
  }

  /**
   * Calls `work`, unless an earlier attempt at this delivery has finished a step of that name, and gives its result
   * as JSON stores it. Writes to storage and `workflows.create` are refused inside a step.
   */
  export function step<Result>(name: string, work: () => Result | PromiseLike<Result>): Promise<Result>

  /** The argument of an export that kody.jobs runs. */
  export interface JobInput {
    job: string
    /** The time that the run is for, as an ISO 8601 timestamp. After a stop, it is the first that was missed. */
    scheduledAt: string
  }

  export const packageContext: {
    readonly kodyId: string
    /** Known in a run, and not yet while the module's top level is evaluated. */
    readonly packageId: string
  }
}
