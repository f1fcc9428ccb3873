// A client on JetBrains' Kotlin SDK that poses as an IDE. It prints a line for each thing that the SDK hands it.
import com.agentclientprotocol.client.*
import com.agentclientprotocol.common.*
import com.agentclientprotocol.model.*
import com.agentclientprotocol.protocol.Protocol
import com.agentclientprotocol.transport.StdioTransport
import kotlinx.coroutines.*
import kotlinx.io.*
import kotlinx.serialization.json.JsonElement
import kotlin.system.exitProcess

class Operations : ClientSessionOperations {
    val replayed = CompletableDeferred<Unit>()
    val asked = CompletableDeferred<Unit>()
    val withdrawn = CompletableDeferred<Unit>()

    override suspend fun requestPermissions(
        toolCall: SessionUpdate.ToolCallUpdate,
        permissions: List<PermissionOption>,
        _meta: JsonElement?,
    ): RequestPermissionResponse {
        println("question: ${toolCall.title}")
        if (toolCall.title.orEmpty().contains("never")) {
            asked.complete(Unit)
            try { awaitCancellation() } finally { withdrawn.complete(Unit) }
        }
        return RequestPermissionResponse(RequestPermissionOutcome.Selected(permissions.first().optionId))
    }

    override suspend fun notify(notification: SessionUpdate, _meta: JsonElement?) {
        if (notification is SessionUpdate.UserMessageChunk) println("replayed: ${(notification.content as ContentBlock.Text).text}")
        if (notification is SessionUpdate.AvailableCommandsUpdate) replayed.complete(Unit)
    }
}

suspend fun ClientSession.say(text: String) = prompt(listOf(ContentBlock.Text(text))).collect { event ->
    val update = (event as? Event.SessionUpdateEvent)?.update as? SessionUpdate.ToolCallUpdate
    update?.content.orEmpty().filterIsInstance<ToolCallContent.Diff>().forEach { println("diff: ${it.newText.trim()}") }
    if (event is Event.PromptResponseEvent) println("stop: ${event.response.stopReason}")
}

suspend fun connect(scope: CoroutineScope, command: String): Client {
    val pier = ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start()
    val transport = StdioTransport(scope, Dispatchers.IO, pier.inputStream.asSource().buffered(), pier.outputStream.asSink().buffered())
    val protocol = Protocol(scope, transport)
    val client = Client(protocol)
    protocol.start()
    client.initialize(ClientInfo(implementation = Implementation("JetBrains.IntelliJ IDEA", "2026.1")))
    return client
}

fun main(args: Array<String>): Unit = runBlocking {
    val place = SessionCreationParameters(System.getProperty("user.dir"), emptyList())
    val operations = Operations()
    val session = connect(this, args[0]).newSession(place) { _, _ -> operations }
    session.say("Edit")

    // Cancelling the coroutine is what makes the SDK send its own name for a cancel.
    val abandoned = launch { session.say("Wait") }
    operations.asked.await()
    abandoned.cancelAndJoin()
    operations.withdrawn.await()
    println("withdrawn")

    runCatching { session.say("Fail") }.onFailure { println("error: ${it.message}") }

    val reopened = Operations()
    connect(this, args[0]).loadSession(session.sessionId, place) { _, _ -> reopened }
    reopened.replayed.await()
    exitProcess(0)
}
